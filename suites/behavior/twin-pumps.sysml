// One state definition as two regions, each with its own attributes and argument.
package Pumps {
    private import ScalarValues::*;
    private import SI::*;

    item def Start;

    state def Pump {
        in life : Integer;
        inout counter : Integer;
        attribute strokes : Integer := 0;
        entry; then idle;
        state idle;
        accept Start then pumping;
        state pumping {
            entry action {
                assign strokes := strokes + 1;
                then assign counter := counter + 1;
            }
        }
        accept after 1 [s] if strokes < life then pumping;
        accept after 1 [s] if strokes >= life then worn;
        state worn;
    }

    state def Station parallel {
        attribute total : Integer := 0;
        state main : Pump { in life = 3; inout counter = total; }
        state spare : Pump { in life = 1; inout counter = total; }
    }
}
