// Liveness: what must come, and what must stay possible.
private import ScalarValues::*;
private import SI::s;
private import Temporal::*;

item def Press;
item def Jam;

port def Panel { in item press : Press; in item jam : Jam; }

part def Gate {
    port panel : Panel;
    exhibit state Mode {
        entry; then Closed;
        state Closed;
        state Opening;
        state Open;
        state Jammed;
        transition first Closed accept Press via panel then Opening;
        transition first Opening accept after 2 [s] then Open;
        transition first Open accept Press via panel then Open;
        transition first Open accept after 3 [s] then Closed;
    }
}

part def WornGate :> Gate {
    exhibit state :>> Mode {
        transition first Opening accept Jam via panel then Jammed;
    }
}

// It must enter `Loading`, where no initial transition can be taken.
part def Loader {
    attribute ready : Boolean := false;
    exhibit state Mode {
        entry; then Cold;
        state Cold;
        state Warm;
        state Loading { entry; if ready then Loaded; state Loaded; }
        transition first Cold then Warm;
        transition first Warm then Loading;
    }
}

part def Divider {
    attribute share : Integer := 0;
    exhibit state Mode {
        entry; then Counting;
        state Counting;
        state Shared;
        transition first Counting do assign share := 6 / share then Shared;
    }
}

// Its states never end, but the loop in which nobody presses is among the first.
part def Turnstile {
    port panel : Panel;
    attribute passed : Integer := 0;
    exhibit state Mode {
        entry; then Turning;
        state Turning;
        transition first Turning accept Press via panel do assign passed := passed + 1 then Turning;
    }
}

// failed in 1; clock: failed in 2
verification def NobodyNeedPress {
    subject it : Gate;
    objective { require constraint { inevitably(isStateActive(it.Mode.Open)) } }
}

// passed; clock: passed
verification def ItHoldsAtTheStart {
    subject it : Gate;
    objective { require constraint { inevitably(isStateActive(it.Mode.Closed)) } }
}

// passed; clock: passed; fifo: passed
verification def ADeadlineComes {
    subject it : Gate;
    objective { require constraint { leadsTo(isStateActive(it.Mode.Opening), isStateActive(it.Mode.Open)) } }
}

// passed
verification def ArgumentsMayBeNamed {
    subject it : Gate;
    objective { require constraint { leadsTo(response = isStateActive(it.Mode.Open), trigger = isStateActive(it.Mode.Opening)) } }
}

// passed
verification def TheResponseMayComeAtOnce {
    subject it : Gate;
    objective { require constraint { leadsTo(isStateActive(it.Mode.Closed), not isStateActive(it.Mode.Open)) } }
}

// failed in 4
verification def PressingKeepsItOpen {
    subject it : Gate;
    objective { require constraint { leadsTo(isStateActive(it.Mode.Open), isStateActive(it.Mode.Closed)) } }
}

// passed; clock: passed
verification def ItCanAlwaysClose {
    subject it : Gate;
    objective { require constraint { alwaysPossible(isStateActive(it.Mode.Closed)) } }
}

// passed in 3
verification def ReachabilitySharesTheSearch {
    subject it : Gate;
    objective { require constraint { eventually(isStateActive(it.Mode.Open)) } }
}

// failed in 3
verification def AJamIsForGood {
    subject it : WornGate;
    objective { require constraint { alwaysPossible(isStateActive(it.Mode.Closed)) } }
}

// failed in 3
verification def AJamKeepsItFromOpening {
    subject it : WornGate;
    objective { require constraint { leadsTo(isStateActive(it.Mode.Opening), isStateActive(it.Mode.Open)) } }
}

// failed in 1; clock: failed in 1
verification def ARunThatIsStuckCounts {
    subject it : Loader;
    objective { require constraint { inevitably(isStateActive(it.Mode.Loading)) } }
}

// errored
verification def AnErrorIsNoDeadEnd {
    subject it : Divider;
    objective { require constraint { inevitably(isStateActive(it.Mode.Shared)) } }
}

// errored
verification def AnErrorForfeitsNothing {
    subject it : Divider;
    objective { require constraint { alwaysPossible(isStateActive(it.Mode.Shared)) } }
}

// errored
verification def ThePropertyCannotBeEvaluated {
    subject it : Turnstile;
    objective { require constraint { inevitably(6 / it.passed > 6) } }
}

// failed in 1
verification def ALassoAmongEndlessStates {
    subject it : Turnstile;
    objective { require constraint { inevitably(it.passed > 3) } }
}

// inconclusive
verification def ABoundProvesNothing {
    subject it : Turnstile;
    objective { require constraint { alwaysPossible(it.passed % 7 == 0) } }
}

// All its durations are even, so under `clock` it waits in strides.
part def SlowLamp {
    port panel : Panel;
    exhibit state Mode {
        entry; then Off;
        state Off;
        state On;
        transition first Off accept Press via panel then On;
        transition first On accept after 4 [s] then Off;
    }
}

// Under `clock` its deadline can never come, so time stands still. That obliges nobody to press.
part def LockedLamp :> SlowLamp {
    attribute ready : Boolean := false;
    exhibit state Feeder {
        entry; then Cold;
        state Cold;
        state Loading { entry; if ready then Loaded; state Loaded; }
        transition first Cold accept after 2 [s] then Loading;
    }
}

// failed in 1; clock: failed in 2
verification def TimePassesWithNoDeadlineAhead {
    subject it : SlowLamp;
    objective { require constraint { inevitably(isStateActive(it.Mode.On)) } }
}

// failed in 2; clock: failed in 3
verification def ATimeLockIsNoProof {
    subject it : LockedLamp;
    objective { require constraint { inevitably(isStateActive(it.Mode.On)) } }
}
