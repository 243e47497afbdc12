//! Findings of `run`, `explore` and `test`.

declare! {
    NOT_EXECUTABLE = "not-executable", Error;
    RUN_FAILED = "run-failed", Error;
    VIOLATED_CONSTRAINT = "violated-constraint", Error;
    DEADLOCK = "deadlock", Error;
    FAILED_SCENARIO = "failed-scenario", Error;
    RACE = "race", Warning;
    ENDLESS_RUN = "endless-run", Warning;
    UNFINISHED = "unfinished", Warning;
    NEVER_PERFORMED = "never-performed", Warning;
    READ_ONCE = "read-once", Warning;
    NEVER_ACCEPTED = "never-accepted", Warning;
    NO_EFFECT = "no-effect", Warning;
    LOST_OUTPUT = "lost-output", Warning;
}
