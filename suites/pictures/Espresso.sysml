// Every kind of node that an action graph has.
private import ScalarValues::*;

item def Ready { attribute cups : Integer; }

action def Espresso {
    in cups : Integer default 2;
    attribute pressure : Integer := 0;
    attribute served : Integer := 0;

    first start;
    then fork split;
    then grind;
    then heat;

    action grind { out dose : Integer = 9 * cups; }
    action heat {
        while pressure < 9 { assign pressure := pressure + 3; }
    }
    first grind then prepared;
    first heat then prepared;
    join prepared;

    then merge again;
    then action brew {
        in grams : Integer default 9;
        if grams > 14 { assign served := served + 2; } else { assign served := served + 1; }
    }
    flow grind.dose to brew.grams;
    then decide enough;
    if served < cups then again;
    else announce;

    action announce send new Ready(cups = served);
    then done;
}
