//! The rules, guards and plans on fixtures. Behaviour against Kubernetes is tested in `kubectl-leftovers`.
#![cfg(test)]

mod fixture;
mod footprints;
mod gate;
mod optional;
mod plans;
mod properties;
mod releases;
mod settings;
mod unattended;

use fixture::{Fixture, settings};

/// Each fixture is a test: every object has the verdict written beside it, and all others have none.
macro_rules! fixtures {
    ($($name:ident),* $(,)?) => {
        const FIXTURES: &[&str] = &[$(stringify!($name)),*];
        $(#[test]
        fn $name() {
            let fixture = Fixture::load(stringify!($name));
            fixture.assert_verdicts(&settings());
        })*
    };
}

fixtures![
    abandoned_crd,
    conventions,
    dangling_binding,
    dead_backend,
    guards,
    helm,
    missing_owner,
    olm,
    orphaned_endpoints,
    orphaned_volume,
    stale_lock,
    stranded,
    stuck_finalizer,
    superseded_config,
];
