// What crosses the boundary of a subject or of a part, and structure that is open or repeated.
private import ScalarValues::*;

item def Go;
item def Set {
    attribute level : Natural;
    attribute version : Integer = 7;
    assert constraint { level <= 3 }
}
port def Button { in item go : Go; }
port def Dial { in item set : Set; }
port def Switch { in attribute closed : Boolean; }
attribute def Position { attribute x : Integer; attribute y : Integer default 2; }

part def Plotter {
    port dial : Dial;
    attribute pen : Position { :>> x = 1; }
    attribute offset : Integer;
    attribute level : Integer := 0;
    assert constraint { offset >= 0 and offset < 3 }
    exhibit state Mode {
        entry; then Ready;
        state Ready;
        transition first Ready accept set : Set via dial if set.version == 7 do assign level := set.level + pen.y then Ready;
    }
}

part def Alarm {
    port contact : Switch;
    exhibit state Mode {
        entry; then Unarmed;
        state Unarmed;
        state Armed;
        state Ringing;
        transition first Unarmed accept when contact.closed then Armed;
        transition first Armed accept when not contact.closed then Ringing;
    }
}

part def Wheel {
    port button : Button;
    exhibit state Mode {
        entry; then Still;
        state Still;
        state Turning;
        transition first Still accept Go then Turning;
    }
}

part def Cart {
    port drive : ~Button;
    part wheels : Wheel[2];
    connect drive to wheels.button;
    exhibit state {
        entry; then Parked;
        state Parked;
        state Driving;
        transition first Parked do send new Go() via drive then Driving;
    }
}

part def Starter {
    port button : ~Button;
    exhibit state Mode { entry send new Go() via button; }
}

part def ByItem { part starter : Starter; part wheel : Wheel; flow from starter.button to wheel.button.go; }
part def Described { part starter : Starter; part wheel : Wheel; message of Go from starter.button to wheel.button; }
part def Optional { part starter : Starter[0..1]; part wheel : Wheel; connect starter.button to wheel.button; }

part def Duct { port inlet : Button; port outlet : ~Button; connect inlet to outlet; }
part def Ducted {
    port button : Button;
    part duct : Duct;
    part wheel : Wheel;
    bind button = duct.inlet;
    connect duct.outlet to wheel.button;
}

part def Locked {
    attribute isOpen : Boolean := false;
    exhibit state Mode {
        entry;
        if isOpen then Open;
        state Open;
    }
}

// passed in 1
verification def DeclaredLevelsAreOffered {
    subject p : Plotter;
    objective { require constraint { eventually(p.level == 5 and p.offset == 2) } }
}

// passed
verification def NoOtherLevelIs {
    subject p : Plotter;
    objective { require constraint { mustAlways(p.level <= 5 and p.offset < 3) } }
}

// failed in 2
verification def InputAttributeNeverChanges {
    subject alarm : Alarm;
    objective { require constraint { not eventually(isStateActive(alarm.Mode.Ringing)) } }
}

// passed in 2
verification def OwnPortReachesEveryInstance {
    subject cart : Cart;
    objective { require constraint { 
        eventually(isStateActive(cart.wheels#(1).Mode.Turning) and isStateActive(cart.wheels#(2).Mode.Turning))
    } }
}

// passed in 1
verification def FlowMayEndAtAnItem {
    subject b : ByItem;
    objective { require constraint { eventually(isStateActive(b.wheel.Mode.Turning)) } }
}

// failed in 2
verification def NothingPassesThrough {
    subject d : Ducted;
    objective { require constraint { isStateActive(d.wheel.Mode.Still) } }
}

// not_supported
verification def MessageCarriesNothing {
    subject d : Described;
    objective { require constraint { isStateActive(d.wheel.Mode.Still) } }
}

// not_supported
verification def CountIsOpen {
    subject o : Optional;
    objective { require constraint { isStateActive(o.wheel.Mode.Still) } }
}

// passed
verification def NothingStarts {
    subject l : Locked;
    objective { require constraint { mustAlways(false) } }
}
