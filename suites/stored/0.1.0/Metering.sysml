package Metering {
    private import ScalarValues::Integer;

    action def CloseDay {
        doc /* Adds the last hour's gas to the day's total, and bills the day. */
        attribute total : Integer := 40;
        attribute billed : Integer := 0;

        first start;
        then fork both;
            then addLastHour;
            then bill;
        action addLastHour { assign total := total + 2; }
        then closed;
        action bill { assign billed := total; }
        then closed;
        join closed;
    }
}
