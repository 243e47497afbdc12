// History resumes the programme where the door interrupted it.
package Laundry {
    private import ScalarValues::*;
    private import StateMachines::*;
    private import SI::*;

    item def Open;
    item def Close;

    state def Washer {
        attribute spins : Integer := 0;
        entry; then running;
        state running {
            entry; then soak;
            state soak;
            accept after 30 [s] then spin;
            state spin { entry assign spins := spins + 1; }
            accept after 30 [s] then done;
            #shallowHistory state last;
        }
        state paused;
        transition first running accept Open then paused;
        transition first paused accept Close then running.last;
        transition first running then done;
    }
}
