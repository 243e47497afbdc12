// Performed actions send items through a flow and a delegating binding.
package Plant {
    private import ScalarValues::*;
    private import SI::*;

    item def Box { attribute weight : Integer; }
    port def Outlet { out item box : Box; }

    part def Feeder {
        port outlet : Outlet;
        perform action feed {
            for number in 1..3 {
                accept after 2 [s];
                then send new Box(weight = 2 * number) via outlet;
            }
        }
    }

    part def Packer {
        attribute weight : Integer := 0;
        attribute boxes : Integer := 0;
        port inlet : ~Outlet;
        perform action pack {
            while boxes < 3 {
                action take accept box : Box via inlet;
                then assign weight := weight + take.box.weight;
                then assign boxes := boxes + 1;
            }
        }
    }

    part def Cell {
        port inlet : ~Outlet;
        part packer : Packer;
        bind inlet = packer.inlet;
    }

    part def Line {
        part feeder : Feeder;
        part cell : Cell;
        flow of Box from feeder.outlet.box to cell.inlet.box;
    }
}
