// Two tokens pass one merge, so two performances of `cook` overlap. Each keeps its own ticket.
package Kitchen {
    private import ScalarValues::*;
    private import SI::*;

    action def Serve {
        attribute tickets : Integer := 0;
        attribute served : Integer[0..*] ordered nonunique := ();

        first start;
        then fork orders;
            then counter;
            then phone;
        action counter;
        then queue;
        action phone;
        then queue;
        merge queue;
        then action cook {
            attribute ticket : Integer := 0;
            action take { assign tickets := tickets + 1; assign ticket := tickets; }
            then accept after 5 [s];
            then assign served := (served, ticket);
        }
    }
}
