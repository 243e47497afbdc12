// Items with attributes: finite by their types when they come from outside, and of any type from within.
private import ScalarValues::*;

enum def Colour { enum red; enum green; }

item def Paint { attribute colour : Colour; attribute glossy : Boolean; }
item def Reading { attribute level : Integer; }
port def Orders { in item paint : Paint; }
port def Readings { out item reading : Reading; }

part def Booth {
    port orders : Orders;
    attribute coat : Colour := Colour::red;
    attribute shines : Boolean := false;
    exhibit state Mode {
        entry; then Open;
        state Open;
        transition first Open accept order : Paint via orders if order.colour == Colour::green or not order.glossy
            do action { assign coat := order.colour; then assign shines := order.glossy; } then Open;
    }
}

part def Gauge {
    port readings : Readings;
    attribute count : Integer := 0;
    exhibit state Mode {
        entry; then Measuring;
        state Measuring;
        transition first Measuring if count < 3
            do action { assign count := count + 1; then send new Reading(level = count * 100) via readings; }
            then Measuring;
    }
}

part def Logger {
    port readings : ~Readings;
    attribute total : Integer := 0;
    exhibit state Mode {
        entry; then Logging;
        state Logging;
        transition first Logging accept reading : Reading via readings
            do assign total := total + reading.level then Logging;
    }
}

part def Station {
    part gauge : Gauge;
    part logger : Logger;
    flow from gauge.readings to logger.readings;
}

// passed in 1
verification def GlossyGreenIsPossible {
    subject booth : Booth;
    objective { require constraint { eventually(booth.shines and booth.coat == Colour::green) } }
}

// failed
verification def GlossyRedIsPossible {
    subject booth : Booth;
    objective { require constraint { eventually(booth.shines and booth.coat == Colour::red) } }
}

// passed in 4
verification def ReadingsAreSummed {
    subject station : Station;
    objective { require constraint { eventually(station.logger.total == 600) } }
}

// failed in 3
verification def TotalStaysSmall {
    subject station : Station;
    objective { require constraint { mustAlways(station.logger.total < 300) } }
}

// not_supported
verification def OutsideIntegersAreRefused {
    subject logger : Logger;
    objective { require constraint { mustAlways(logger.total >= 0) } }
}
