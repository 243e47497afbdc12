// A do action changes what a change trigger watches, and a message with a payload switches the heater.
package Heating {
    private import ScalarValues::*;
    private import SI::*;

    attribute def Demand { attribute on : Boolean; }
    port def Control { out attribute demand : Demand; }

    part def Room {
        attribute temperature : Real := 18.0;

        part thermostat {
            port control : Control;
            exhibit state mode {
                entry; then calling;
                state calling { entry send new Demand(on = true) via control; }
                state watching;
                transition first calling accept when temperature >= 21.0
                    do send new Demand(on = false) via control then watching;
            }
        }

        part heater {
            attribute starts : Integer := 0;
            port control : ~Control;
            exhibit state mode {
                entry; then off;
                state off;
                state heating {
                    entry assign starts := starts + 1;
                    do action {
                        first start;
                        then merge again;
                        then accept after 60 [s];
                        then assign temperature := temperature + 1.5;
                        then again;
                    }
                }
                transition first off accept demand : Demand via control if demand.on then heating;
                transition first heating accept demand : Demand via control if not demand.on then off;
            }
        }

        connect thermostat.control to heater.control;
    }
}
