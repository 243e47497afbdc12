//! The texts of the library. The build script and the crate both read this list, so they number the files alike.

/// Our own small libraries, which stay when another standard library replaces the OMG's.
const OWN: &[(&str, &str)] = &[
    ("pipeline/StateMachines.sysml", include_str!("../models/StateMachines.sysml")),
    ("pipeline/Stochastic.sysml", include_str!("../models/Stochastic.sysml")),
    ("pipeline/Temporal.sysml", include_str!("../models/Temporal.sysml")),
];

/// Each file's path and text, and whether it is ours.
pub(crate) fn sources() -> impl Iterator<Item = (&'static str, &'static str, bool)> {
    let standard = sysml_stdlib::FILES.iter().map(|&(path, text)| (path, text, false));
    standard.chain(OWN.iter().map(|&(path, text)| (path, text, true)))
}
