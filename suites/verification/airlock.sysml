// An airlock whose two doors must never be open together. The controller has a fault: it trusts a timer.
private import ScalarValues::*;
private import SI::s;

item def Enter;
item def Open;
item def Close;

port def Request { in item enter : Enter; }
port def Drive { in item open : Open; in item close : Close; }

part def Door {
    port drive : Drive;
    exhibit state Leaf {
        entry; then Shut;
        state Shut;
        state Ajar;
        state Closing;
        transition first Shut accept Open via drive then Ajar;
        transition first Ajar accept Close via drive then Closing;
        transition first Closing accept after 3 [s] then Shut;
    }
}

part def Sequencer {
    port request : Request;
    port outer : ~Drive;
    port inner : ~Drive;
    attribute cycles : Integer := 0;
    exhibit state Cycle {
        entry; then Waiting;
        state Waiting;
        state Admitting;
        state Sealing;
        state Releasing;
        transition admit first Waiting accept Enter via request if cycles < 2
            do action { assign cycles := cycles + 1; then send new Open() via outer; } then Admitting;
        transition first Admitting accept after 2 [s] do send new Close() via outer then Sealing;
        transition first Sealing accept after 2 [s] do send new Open() via inner then Releasing;
        transition first Releasing accept after 2 [s] do send new Close() via inner then Waiting;
    }
}

part def Airlock {
    port request : Request;
    part sequencer : Sequencer;
    part outerDoor : Door;
    part innerDoor : Door;
    bind request = sequencer.request;
    flow from sequencer.outer to outerDoor.drive;
    flow from sequencer.inner to innerDoor.drive;
}

// passed in 6
verification def InnerDoorOpens {
    subject lock : Airlock;
    objective { require constraint { eventually(isStateActive(lock.innerDoor.Leaf.Ajar)) } }
}

// passed
verification def CyclesAreCounted {
    subject lock : Airlock;
    objective { require constraint { mustAlways(lock.sequencer.cycles <= 2) } }
}

// failed in 6
verification def OneDoorIsShut {
    subject lock : Airlock;
    objective { require constraint { 
        mustAlways(isStateActive(lock.outerDoor.Leaf.Shut) or isStateActive(lock.innerDoor.Leaf.Shut))
    } }
}
