// The rules of a step: priority, regions that compete for an item, exits and entries, `done`, timers.
private import ScalarValues::*;
private import SI::s;

item def Tap;
port def Pad { in item tap : Tap; }

part def Nested {
    port pad : Pad;
    exhibit state Mode {
        entry; then Outer;
        state Outer {
            entry; then Before;
            state Before;
            state After;
            transition first Before accept Tap via pad then After;
        }
        state Left;
        transition first Outer accept Tap via pad then Left;
    }
}

part def Rivals {
    port pad : Pad;
    attribute one : Integer := 0;
    attribute other : Integer := 0;
    exhibit state Mode parallel {
        state First {
            entry; then Ready;
            state Ready;
            transition first Ready accept Tap via pad if one + other < 1 do assign one := 1 then Ready;
        }
        state Second {
            entry; then Ready;
            state Ready;
            transition first Ready accept Tap via pad if other < 1 and one < 1 do assign other := 1 then Ready;
        }
    }
}

part def Ending {
    port pad : Pad;
    attribute trail : Integer := 0;
    exhibit state Mode {
        entry; then Outer;
        exit assign trail := trail * 10 + 4;
        state Outer {
            entry; then Inner;
            exit assign trail := trail * 10 + 2;
            state Inner { exit assign trail := trail * 10 + 1; }
        }
        transition first Outer accept Tap via pad do assign trail := trail * 10 + 3 then done;
    }
}

part def Fuse {
    exhibit state Mode {
        entry; then Burning;
        state Burning;
        state Spent;
        transition first Burning accept after 3 [s] then Spent;
    }
}

part def Fuses {
    part left : Fuse;
    part right : Fuse;
}

part def Pulser {
    port pad : ~Pad;
    exhibit state Mode {
        entry; then Armed;
        state Armed;
        state Pulsed;
        transition first Armed do send new Tap() via pad then Pulsed;
    }
}

part def Sleeper {
    port pad : Pad;
    exhibit state Mode {
        entry; then Asleep;
        state Asleep;
        state Drowsy;
        state Awake;
        state Tapped;
        transition first Asleep then Drowsy;
        transition first Drowsy then Awake;
        transition first Awake accept Tap via pad then Tapped;
    }
}

part def TooEarly {
    part pulser : Pulser;
    part sleeper : Sleeper;
    flow from pulser.pad to sleeper.pad;
}

// passed in 1; top-down: failed
verification def InnerTransitionWins {
    subject m : Nested;
    objective { require constraint { eventually(isStateActive(m.Mode.Outer.After)) } }
}

// passed in 1
verification def LaterRegionMayTakeTheItem {
    subject m : Rivals;
    objective { require constraint { eventually(m.other == 1) } }
}

// failed
verification def BothRegionsTakeTheItem {
    subject m : Rivals;
    objective { require constraint { eventually(m.one + m.other == 2) } }
}

// passed in 1
verification def ExitsRunInsideOut {
    subject m : Ending;
    objective { require constraint { eventually(m.trail == 1234 and not isStateActive(m.Mode)) } }
}

// passed in 4; clock: passed in 1
verification def TimeStartsWithTheFirstStep {
    subject m : Fuse;
    objective { require constraint { eventually(isStateActive(m.Mode.Spent)) } }
}

// passed; clock: failed in 1
verification def DeadlinesFireTogether {
    subject m : Fuses;
    objective { require constraint { isStateActive(m.left.Mode.Spent) == isStateActive(m.right.Mode.Spent) } }
}

// passed; fifo: failed in 3
verification def EarlyItemIsLost {
    subject m : TooEarly;
    objective { require constraint { not eventually(isStateActive(m.sleeper.Mode.Tapped)) } }
}
