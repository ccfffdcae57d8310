//! `demo_firewall`: computed values that follow their element.

use ferrosol_sdk::{Attr, Config, Context, Model, Plan, Resource, Result, Set, State};
use serde::{Deserialize, Serialize};

use crate::remote::valid_name;
use crate::{Demo, random_id};

/// A firewall.
#[derive(Model)]
pub struct Firewall {
    /// Its name, which is also the import ID.
    #[field(required, identity, requires_replace, validate = valid_name)]
    name: Attr<String>,
    /// What it lets through, in order.
    #[field(optional, match_elements_by(name))]
    rules: Attr<Vec<Rule>>,
    /// The hosts that it talks to.
    #[field(optional)]
    peers: Attr<Set<Peer>>,
}

#[derive(Model)]
struct Rule {
    /// The name by which the rule keeps its ID.
    #[field(required)]
    name: Attr<String>,
    /// The port that it opens.
    #[field(required)]
    port: Attr<u16>,
    /// A random ID.
    #[field(computed)]
    id: Attr<String>,
}

#[derive(Model)]
struct Peer {
    /// The host name, by which the peer keeps its ID.
    #[field(required)]
    host: Attr<String>,
    /// Its share of the traffic.
    #[field(optional)]
    weight: Attr<f64>,
    /// A random ID.
    #[field(computed, match_by_siblings(host))]
    id: Attr<String>,
}

impl Resource for Firewall {
    type Provider = Demo;
    const NAME: &str = "demo_firewall";

    async fn create(context: &mut Context<Demo>, _: Config<Self>, plan: Plan<Self>) -> Result<Self> {
        let mut firewall = plan.into_inner();
        firewall.rules.iter_mut().for_each(|rule| rule.id.resolve(random_id));
        firewall.peers.iter_mut().for_each(|peer| peer.id.resolve(random_id));
        context.provider().remote()?.put("firewall", firewall.name.get()?, &Record::of(&firewall)?)?;
        Ok(firewall)
    }

    async fn read(context: &mut Context<Demo>, state: State<Self>) -> Result<Option<Self>> {
        let record: Option<Record> = context.provider().remote()?.get("firewall", state.name.get()?)?;
        Ok(record.map(|record| record.into_model(state.into_inner().name)))
    }

    async fn update(
        context: &mut Context<Demo>,
        config: Config<Self>,
        plan: Plan<Self>,
        _: State<Self>,
    ) -> Result<Self> {
        Self::create(context, config, plan).await
    }

    async fn delete(context: &mut Context<Demo>, state: State<Self>) -> Result {
        context.provider().remote()?.delete("firewall", state.name.get()?)
    }
}

/// A firewall as the remote system has it.
#[derive(Serialize, Deserialize)]
struct Record {
    rules: Option<Vec<RuleRecord>>,
    peers: Option<Vec<PeerRecord>>,
}

#[derive(Serialize, Deserialize)]
struct RuleRecord {
    name: String,
    port: u16,
    id: String,
}

#[derive(Serialize, Deserialize)]
struct PeerRecord {
    host: String,
    weight: Option<f64>,
    id: String,
}

impl Record {
    fn of(firewall: &Firewall) -> Result<Self> {
        let rule = |it: &Rule| {
            Ok(RuleRecord { name: it.name.get()?.clone(), port: *it.port.get()?, id: it.id.get()?.clone() })
        };
        let peer = |it: &Peer| {
            Ok(PeerRecord {
                host: it.host.get()?.clone(),
                weight: it.weight.known().copied(),
                id: it.id.get()?.clone(),
            })
        };
        Ok(Self {
            rules: firewall.rules.known().map(|rules| rules.iter().map(rule).collect::<Result<_>>()).transpose()?,
            peers: firewall.peers.known().map(|peers| peers.iter().map(peer).collect::<Result<_>>()).transpose()?,
        })
    }

    fn into_model(self, name: Attr<String>) -> Firewall {
        let rule = |it: RuleRecord| Rule { name: it.name.into(), port: it.port.into(), id: it.id.into() };
        let peer = |it: PeerRecord| Peer { host: it.host.into(), weight: it.weight.into(), id: it.id.into() };
        let rules: Option<Vec<Rule>> = self.rules.map(|rules| rules.into_iter().map(rule).collect());
        let peers: Option<Set<Peer>> = self.peers.map(|peers| peers.into_iter().map(peer).collect());
        Firewall { name, rules: rules.into(), peers: peers.into() }
    }
}
