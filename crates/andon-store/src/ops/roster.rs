//! The roster. Only the default owner changes it, since teams and capabilities are authority.

use andon_core::authority::Caller;
use andon_core::board::{BoardStatus, DEFAULT_BOARD};
use andon_core::member::{EXTERNAL, Member, Standing};
use andon_core::request::{
    AddMember, CreateBoard, EditMember, Identity, ListMembers, MemberList, MemberReply, WhoAmI,
};
use andon_core::settings::Name;
use andon_core::{Error, Result, limits};

use super::{boards, set, set_name};
use crate::db::Stored;
use crate::owners;
use crate::tx::Tx;

pub(super) fn list(tx: &Tx, _: &Caller, _: ListMembers) -> Result<MemberList> {
    Ok(MemberList { members: tx.roster()?.to_vec() })
}

pub(super) fn add(tx: &Tx, caller: &Caller, request: AddMember) -> Result<MemberReply> {
    caller.must_be_keeper("add a member", tx.settings)?;
    let AddMember { name, human, description, team, lead, capabilities, runtime } = request;
    let name = limits::name("member", &name)?;
    if !join(tx, &name, human)? {
        return Err(Error::conflict(format!("{name} is already on the roster"))
            .hint(format!("Change it: andon member edit {name}")));
    }
    let (lead, capabilities) = (Some(lead), Some(capabilities));
    Ok(MemberReply {
        member: apply(tx, EditMember { name, description, team, lead, capabilities, runtime, status: None })?,
    })
}

/// Puts a name on the roster, and says whether it is new there.
pub(super) fn join(tx: &Tx, name: &str, human: bool) -> Result<bool> {
    if tx.one::<Member>("WHERE name = $1", params![name])?.is_some() {
        return Ok(false);
    }
    let runtime = (!human).then(|| EXTERNAL.to_owned());
    tx.insert(&Member { name: name.to_owned(), human, runtime, created_at: tx.now, ..Member::default() })?;
    Ok(true)
}

pub(super) fn edit(tx: &Tx, caller: &Caller, request: EditMember) -> Result<MemberReply> {
    caller.must_be_keeper("change a member", tx.settings)?;
    let member = apply(tx, request)?;
    if member.status == Standing::Retired && tx.settings.named_people().any(|named| **named == *member.name) {
        return Err(Error::conflict(format!("andon.toml still names {}", member.name))
            .hint("Remove the name there first."));
    }
    owners::refuse_orphans(tx, std::slice::from_ref(&member), &tx.all("", &[])?)?;
    Ok(MemberReply { member })
}

fn apply(tx: &Tx, request: EditMember) -> Result<Member> {
    let mut member = Stored::new(tx.member(&request.name)?);
    limits::optional("description", &request.description, limits::COMMENT)?;
    set(&mut member.description, request.description);
    set_name(&mut member.team, "team", request.team)?;
    set_name(&mut member.runtime, "runtime", request.runtime)?;
    member.lead = request.lead.unwrap_or(member.lead);
    member.status = request.status.unwrap_or(member.status);
    if let Some(capabilities) = request.capabilities {
        limits::within("the number of capabilities", Some(capabilities.len() as i64), 0, 100)?;
        let names =
            capabilities.iter().filter(|name| !name.is_empty()).map(|name| limits::name("capability", name));
        member.capabilities = names.collect::<Result<_>>()?;
    }
    tx.update(&mut member)?;
    tx.announce();
    Ok(member.into_inner())
}

/// Makes the default board, and brings the roster in line with what the settings say. What they
/// leave unsaid stays as it is.
pub(crate) fn enrol(tx: &Tx) -> Result<()> {
    if boards::find(tx, DEFAULT_BOARD)?.is_none() {
        boards::add(
            tx,
            CreateBoard { slug: DEFAULT_BOARD.into(), ..CreateBoard::default() },
            BoardStatus::Active,
        )?;
    }
    let owned = |name: &Name| name.0.clone();
    for name in tx.settings.named_people() {
        let person = tx.settings.people.get(name).cloned().unwrap_or_default();
        let (description, team) = (person.description, person.team.as_ref().map(owned));
        enrol_one(tx, true, EditMember { name: owned(name), description, team, ..EditMember::default() })?;
    }
    for (name, agent) in &tx.settings.agents {
        let edit = EditMember {
            name: owned(name),
            description: agent.description.clone(),
            team: agent.team.as_ref().map(owned),
            lead: agent.lead,
            capabilities: agent.capabilities.as_ref().map(|names| names.iter().map(owned).collect()),
            runtime: Some(agent.runtime().to_owned()),
            status: None,
        };
        enrol_one(tx, false, edit)?;
    }
    Ok(())
}

fn enrol_one(tx: &Tx, human: bool, edit: EditMember) -> Result<()> {
    join(tx, &edit.name, human)?;
    let member = apply(tx, edit)?;
    if human && member.status == Standing::Retired {
        let name = &member.name;
        return Err(Error::conflict(format!("andon.toml names {name}, who is retired"))
            .hint(format!("Remove the name there, or run: andon member resume {name}")));
    }
    if member.human == human {
        return Ok(());
    }
    // Turning an agent into a person would give its tokens a person's authority.
    let (named, is) = if human { ("a person", "an agent") } else { ("an agent", "a person") };
    Err(Error::conflict(format!("andon.toml names {} as {named}, but on the roster it is {is}", member.name))
        .hint("Use another name in andon.toml."))
}

pub(super) fn who_am_i(tx: &Tx, caller: &Caller, _: WhoAmI) -> Result<Identity> {
    Ok(Identity {
        member: caller.member.clone(),
        is_keeper: caller.is_keeper,
        run_id: caller.run.as_ref().map(|run| run.id),
        at: tx.now,
        coordinator: crate::leader::coordinator(tx)?,
    })
}
