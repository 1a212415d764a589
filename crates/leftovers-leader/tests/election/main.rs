//! Elections on a real control plane. With `REPLICA` set, this program is one replica instead.

mod client_go;
mod handovers;
mod replica;
mod withdrawal;

use std::process::ExitCode;

use anyhow::Result;
use libtest_mimic::{Arguments, Trial};

macro_rules! trials {
    ($($test:path),* $(,)?) => {
        vec![$(Trial::test(stringify!($test), || $test().map_err(|error| format!("{error:#}").into()))),*]
    };
}

fn main() -> Result<ExitCode> {
    if let Ok(pod) = std::env::var("REPLICA") {
        return replica::run(&pod).map(|()| ExitCode::SUCCESS);
    }
    let trials = trials![
        handovers::never_have_two_leaders_or_lose_a_successors_endpoints,
        handovers::do_not_wait_after_sigterm_and_leave_nothing_with_the_workload,
        client_go::takes_turns_with_us,
        withdrawal::follows_every_way_in_which_leadership_ends,
    ];
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
