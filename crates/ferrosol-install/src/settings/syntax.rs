//! Reads the syntax of CLI configuration: version 1 of HCL, or JSON.
//!
//! Version 1 has no expressions, but allows what version 2 refuses, such as the quoted names in `dev_overrides`.
//! These files hold tokens, so errors give a line number and never the text.

const MAX_DEPTH: usize = 32;

#[derive(Debug)]
pub enum Node {
    /// A string, or a bare number or boolean.
    Text(String),
    List(Vec<Node>),
    Object(Vec<Entry>),
}

/// `key = value`. A block's labels become nested entries, as in JSON.
#[derive(Debug)]
pub struct Entry {
    pub key: String,
    pub line: usize,
    pub value: Node,
}

#[derive(Debug)]
pub struct Mistake {
    pub line: usize,
    pub cause: String,
}

impl Entry {
    pub fn mistake(&self, cause: impl Into<String>) -> Mistake {
        Mistake { line: self.line, cause: cause.into() }
    }

    pub fn text(&self) -> Result<&str, Mistake> {
        match &self.value {
            Node::Text(text) => Ok(text),
            _ => Err(self.mistake(format!("{} must be a string", self.key))),
        }
    }

    pub fn texts(&self) -> Result<Vec<&str>, Mistake> {
        let wrong = || self.mistake(format!("{} must be a list of strings", self.key));
        let Node::List(items) = &self.value else { return Err(wrong()) };
        items.iter().map(|item| if let Node::Text(text) = item { Ok(text.as_str()) } else { Err(wrong()) }).collect()
    }

    /// The content of each block that this entry stands for. JSON writes repeated blocks as a list.
    pub fn blocks(&self) -> Result<Vec<&[Entry]>, Mistake> {
        let nodes = if let Node::List(items) = &self.value { &items[..] } else { std::slice::from_ref(&self.value) };
        let wrong = || self.mistake("a block is expected here");
        nodes
            .iter()
            .map(|node| if let Node::Object(entries) = node { Ok(&entries[..]) } else { Err(wrong()) })
            .collect()
    }

    pub fn entries(&self) -> Result<Vec<&Entry>, Mistake> {
        Ok(self.blocks()?.into_iter().flatten().collect())
    }
}

pub fn parse(text: &str) -> Result<Vec<Entry>, Mistake> {
    let mut reader = Reader { rest: text.trim_start_matches('\u{feff}'), line: 1 };
    let entries = if reader.eat('{') { reader.object(0)? } else { reader.entries(0)? };
    if reader.peek().is_some() { Err(reader.expected("a setting or the end of the file")) } else { Ok(entries) }
}

struct Reader<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        (self.rest, self.line) = (rest, self.line + taken.matches('\n').count());
        taken
    }

    /// The next character after spaces and comments.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.take(self.rest.len() - self.rest.trim_start().len());
            if self.rest.starts_with('#') || self.rest.starts_with("//") {
                self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
            } else if let Some(end) = self.rest.strip_prefix("/*").and_then(|comment| comment.find("*/")) {
                self.take(end + 4);
            } else {
                return self.rest.chars().next();
            }
        }
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.peek() == Some(wanted) && !self.take(1).is_empty()
    }

    fn expected(&self, what: &str) -> Mistake {
        Mistake { line: self.line, cause: format!("{what} is expected here") }
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<Entry>, Mistake> {
        let mut entries = Vec::new();
        while self.peek().is_some_and(|next| next != '}') {
            entries.push(self.entry(depth)?);
            self.eat(',');
        }
        Ok(entries)
    }

    fn object(&mut self, depth: usize) -> Result<Vec<Entry>, Mistake> {
        let entries = self.entries(depth + 1)?;
        if self.eat('}') { Ok(entries) } else { Err(self.expected("a closing brace")) }
    }

    fn entry(&mut self, depth: usize) -> Result<Entry, Mistake> {
        self.check_depth(depth)?;
        let (key, line) = (self.word("a name")?, self.line);
        let value = if self.eat('=') || self.eat(':') || self.peek() == Some('{') {
            self.value(depth)?
        } else if self.line == line && self.peek().is_some() {
            Node::Object(vec![self.entry(depth + 1)?])
        } else {
            return Err(Mistake { line, ..self.expected("an equals sign or an opening brace") });
        };
        Ok(Entry { key, line, value })
    }

    fn value(&mut self, depth: usize) -> Result<Node, Mistake> {
        self.check_depth(depth)?;
        if self.eat('{') {
            return self.object(depth).map(Node::Object);
        } else if !self.eat('[') {
            return self.word("a value").map(Node::Text);
        }
        let mut items = Vec::new();
        while !self.eat(']') {
            items.push(self.value(depth + 1)?);
            if !self.eat(',') && self.peek() != Some(']') {
                return Err(self.expected("a comma or a closing bracket"));
            }
        }
        Ok(Node::List(items))
    }

    fn check_depth(&self, depth: usize) -> Result<(), Mistake> {
        let cause = || format!("blocks and lists are nested deeper than the limit of {MAX_DEPTH}");
        if depth > MAX_DEPTH { Err(Mistake { line: self.line, cause: cause() }) } else { Ok(()) }
    }

    /// A bare word or a quoted string.
    fn word(&mut self, what: &str) -> Result<String, Mistake> {
        if self.peek() != Some('"') {
            let end = self.rest.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).unwrap_or(self.rest.len());
            return if end == 0 { Err(self.expected(what)) } else { Ok(self.take(end).to_owned()) };
        }
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let text = strings.next().and_then(Result::ok);
        let text = text.ok_or_else(|| self.expected("a string that ends on its line, with backslashes doubled,"))?;
        self.take(strings.byte_offset());
        Ok(text)
    }
}
