use super::definition::{AppliesTo, Basis, Check, Definition, Highest, Phase};
use crate::analysis::context::Context;
use crate::analysis::verdict::{Checked, Fix, NoVerdict, Origin, Verdict, cleared};
use crate::model::Record;
use crate::model::kinds::{CONFIG_MAP, CRD, SECRET};
use crate::model::record::applied::ListState;
use crate::model::record::facts::Facts;
use crate::tools::helm::Release;

pub(super) const RULE: Definition = Definition {
    id: "retired-version",
    doc: include_str!("retired_version.md"),
    applies_to: AppliesTo::Kinds(&[&CRD, &SECRET, &CONFIG_MAP]),
    phase: Phase::Derived,
    rank: 109,
    basis: Basis::RetiredApi,
    highest: Highest::Likely("you may mean to go back to that version"),
    check: Check::Each(check),
};

fn check(context: Context, record: &Record) -> Checked {
    let (found, what, origin) = if let Facts::Crd(crd) = &record.facts {
        (context.migration(crd), "it still records".to_owned(), Origin::Installation)
    } else {
        let (release, list) =
            Release::of(record).zip(record.applied_list()).ok_or(NoVerdict::NotApplicable)?;
        if list.state == ListState::Undecodable {
            return Err(NoVerdict::Failed("its release cannot be decoded, so it is left alone".to_owned()));
        }
        (
            context.trimming(record),
            format!("the release {} still lists", release.name),
            Origin::Named(release.name.to_owned()),
        )
    };
    let Some((patch, evidence)) = found else { return cleared("it records no retired version") };
    Ok(Verdict::new(format!("{what} {patch}"), origin).with_evidence(evidence).with_fix(Fix::Patch(patch)))
}
