// A case is decided in the part of its subject that it depends on. What can go wrong elsewhere still counts.
private import ScalarValues::*;

item def Press;
port def Button { in item press : Press; }
calc def Next { in n : Natural; return : Natural = n + 1; }

part def Lamp {
    port button : Button;
    attribute level : Integer := 0;
    exhibit state Mode {
        entry; then On;
        state On;
        transition first On accept Press via button if level < 3 do assign level := level + 1 then On;
    }
}

part def Room {
    port button : Button;
    part lamp : Lamp;
    bind button = lamp.button;
}

part def MeteredRoom :> Room {
    attribute hours : Natural := 0;
    attribute energy : Real := 0.0;
    exhibit state Meter {
        entry; then Running;
        state Running { entry assign hours := Next(hours); }
        transition first Running do assign energy := energy + lamp.level / 4.0 then Running;
    }
}

part def FailingRoom :> Room {
    attribute left : Integer := 3;
    attribute share : Integer := 0;
    exhibit state Fuse {
        entry; then Burning;
        state Burning { entry assign share := 6 / left; }
        transition first Burning do assign left := left - 1 then Burning;
    }
}

part def RefusedRoom :> Room {
    exhibit state Alarm {
        entry; then Armed;
        state Armed;
        state Ringing { entry action { accept Press via button; } }
        transition first Armed then Ringing;
    }
}

// No step enters `Locked`, and the second must.
part def BlockedRoom :> Room {
    attribute hasKey : Boolean := false;
    exhibit state Door {
        entry; then Wide;
        state Wide;
        state Shut { exit assign hasKey := false; }
        state Locked { entry action turn; transition first turn if hasKey then Bolted; state Bolted; }
        transition first Wide then Shut;
        transition first Shut then Locked;
    }
}

// Its first choice leads to a fault, and the other does not.
part def ForkedRoom :> Room {
    attribute share : Natural := 0;
    exhibit state Path {
        entry; then Fork;
        state Fork;
        state Cliff;
        state Meadow;
        transition first Fork then Cliff;
        transition first Fork then Meadow;
        transition first Cliff do assign share := share - 1 then Cliff;
    }
}

part def DoubtfulRoom :> Room {
    attribute count : Integer := 1;
    attribute share : Integer := 0;
    exhibit state Meter {
        entry; then Running;
        state Running { entry assign share := 6 / count; }
        transition first Running do assign count := count + 1 then Running;
    }
}

// passed; clock: passed; fifo: passed; unreduced: inconclusive
verification def UnreadCountersDoNotMatter {
    subject room : MeteredRoom;
    objective { require constraint { mustAlways(room.lamp.level <= 3) } }
}

// passed in 3
verification def AWitnessHasThemAllTheSame {
    subject room : MeteredRoom;
    objective { require constraint { eventually(room.lamp.level == 3) } }
}

// inconclusive
verification def ACounterThatIsReadMatters {
    subject room : MeteredRoom;
    objective { require constraint { mustAlways(room.hours != 0) } }
}

// errored
verification def AnErrorElsewhereIsNoPass {
    subject room : FailingRoom;
    objective { require constraint { mustAlways(room.lamp.level <= 3) } }
}

// passed in 2
verification def AWitnessBeforeTheErrorStands {
    subject room : FailingRoom;
    objective { require constraint { eventually(room.lamp.level == 2) } }
}

// errored
verification def NoWitnessPassesTheError {
    subject room : FailingRoom;
    objective { require constraint { eventually(room.lamp.level == 3) } }
}

// not_supported
verification def ARefusalElsewhereIsNoPass {
    subject room : RefusedRoom;
    objective { require constraint { mustAlways(room.lamp.level <= 3) } }
}

// failed
verification def AStepThatIsBlockedElsewhereIsNone {
    subject room : BlockedRoom;
    objective { require constraint { eventually(room.lamp.level == 2) } }
}

// passed in 3
verification def AWitnessGoesAroundAFault {
    subject room : ForkedRoom;
    objective { require constraint { eventually(room.lamp.level == 3) } }
}

// inconclusive
verification def AnErrorThatIsNotRuledOutIsNoPass {
    subject room : DoubtfulRoom;
    objective { require constraint { mustAlways(room.lamp.level <= 3) } }
}
