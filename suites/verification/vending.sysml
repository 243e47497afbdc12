// A machine with faults that `pipeline verify --subject Vendor` finds, though no case is written.
private import ScalarValues::*;
private import SI::s;

item def Coin;
item def Brew;
item def Rinse;
item def Ready;

port def Slot { in item coin : Coin; }
port def Line { in item brew : Brew; in item rinse : Rinse; out item ready : Ready; }

part def Brewer {
    port line : Line;
    attribute cups : Integer := 0;
    exhibit state Work {
        entry; then Idle;
        state Idle;
        state Brewing;
        state Rinsing;
        transition first Idle accept Brew via line if cups < 2 do assign cups := cups + 1 then Brewing;
        transition first Idle accept Rinse via line then Rinsing;
        transition first Brewing accept after 2 [s] do send new Ready() via line then Idle;
        transition first Rinsing accept after 1 [s] then Idle;
    }
}

part def Till {
    port slot : Slot;
    port line : ~Line;
    attribute coins : Integer := 0;
    exhibit state Sale {
        entry; then Open;
        state Open;
        state Serving;
        transition first Open accept Coin via slot
            do action { assign coins := coins + 1; then send new Rinse() via line; then send new Brew() via line; }
            then Serving;
        transition first Serving accept Ready via line then Open;
    }
}

part def Vendor {
    port slot : Slot;
    part till : Till;
    part brewer : Brewer;
    bind slot = till.slot;
    connect till.line to brewer.line;
}
