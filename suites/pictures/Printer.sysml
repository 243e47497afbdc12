// Every kind of node that a state machine has, and transitions that cross borders.
private import ScalarValues::*;
private import StateMachines::*;
private import SI::s;

item def Print { attribute pages : Integer; }
item def Jam;
item def Cleared;
item def Off;

state def Printer {
    attribute left : Integer := 0;

    entry; then Idle;
    state Idle { entry action dimDisplay; }
    #choice state anything;
    state Working {
        entry assign left := left - 1;
        do action spinDrum;
        first start then Feeding;
        state Feeding;
        state Fusing;
        #shallowHistory state resume;
        transition first Feeding accept after 1 [s] then Fusing;
        transition first Fusing accept after 2 [s] if left > 0 do assign left := left - 1 then Feeding;
    }
    state Jammed parallel {
        state Lamp { entry; then Blinking; state Blinking; transition first Blinking accept after 1 [s] then Blinking; }
        state Buzzer { entry; then Loud; state Loud; state Quiet; transition first Loud accept after 5 [s] then Quiet; }
    }

    transition first Idle accept job : Print do assign left := job.pages then anything;
    transition first anything if left > 0 then Working;
    transition first anything if left <= 0 then Idle;
    transition first Working.Fusing accept after 2 [s] if left == 0 then Idle;
    transition first Working accept Jam then Jammed;
    transition first Jammed accept Cleared then Working.resume;
    transition first Idle accept Off then done;
}
