//! Algorithms on a graph that is given as each task's list of needs. None recurses, as chains can be long.
//! The lists are used as they are: a graph library would need a copy of them for each question.

/// The tasks with each after all that it needs, or else the groups of tasks that need each other.
pub fn sort(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<Vec<usize>>> {
    let (order, cycles) = components(needs);
    if cycles.is_empty() { Ok(order) } else { Err(cycles) }
}

/// Tarjan's algorithm: all tasks in an order of their components, and the components that hold a cycle.
fn components(needs: &[Vec<usize>]) -> (Vec<usize>, Vec<Vec<usize>>) {
    const UNSEEN: usize = usize::MAX;
    const PLACED: usize = usize::MAX - 1;
    let (mut order, mut cycles) = (Vec::with_capacity(needs.len()), Vec::new());
    // For a task on `open`: the lowest position there that it reaches.
    let mut lowest = vec![UNSEEN; needs.len()];
    let mut open = Vec::new();
    // Each task being visited, with its position on `open` and how many of its needs have been looked at.
    let mut path: Vec<(usize, usize, usize)> = Vec::new();

    for root in 0..needs.len() {
        let mut entering = (lowest[root] == UNSEEN).then_some(root);
        loop {
            if let Some(task) = entering.take() {
                lowest[task] = open.len();
                path.push((task, open.len(), 0));
                open.push(task);
            }
            let Some((task, position, looked_at)) = path.last_mut() else { break };
            match needs[*task].get(*looked_at) {
                Some(&need) if lowest[need] == UNSEEN => entering = Some(need),
                Some(&need) => {
                    lowest[*task] = lowest[*task].min(lowest[need]);
                    *looked_at += 1;
                }
                None => {
                    if lowest[*task] == *position {
                        if open.len() > *position + 1 || needs[*task].contains(task) {
                            cycles.push(open[*position..].to_vec());
                        }
                        order.extend(open.drain(*position..).inspect(|member| lowest[*member] = PLACED));
                    }
                    path.pop();
                }
            }
        }
    }
    (order, cycles)
}

/// Marks the `roots` and all that they need, looking past a task only if `through` allows it.
pub fn closure(
    needs: &[Vec<usize>],
    roots: impl IntoIterator<Item = usize>,
    through: impl Fn(usize) -> bool,
) -> Vec<bool> {
    let mut reached = vec![false; needs.len()];
    let mut pending: Vec<usize> = roots.into_iter().collect();
    pending.iter().for_each(|root| reached[*root] = true);
    while let Some(task) = pending.pop() {
        for &need in &needs[task] {
            if !std::mem::replace(&mut reached[need], true) && through(need) {
                pending.push(need);
            }
        }
    }
    reached
}

/// Extends the marks to every task that needs a marked one. `order` is the result of [`sort`].
pub fn spread_to_dependants(needs: &[Vec<usize>], order: &[usize], marked: &mut [bool]) {
    for &task in order {
        marked[task] |= needs[task].iter().any(|need| marked[*need]);
    }
}
