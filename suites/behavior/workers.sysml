// Objects that a run creates, starts, sends to and destroys.
package Workshop {
    private import ScalarValues::*;
    private import ControlFunctions::*;
    private import SequenceFunctions::size;
    private import OccurrenceFunctions::*;

    attribute def Job { attribute hours : Integer; }

    part def Worker {
        attribute worked : Integer := 0;
        action shift {
            action take accept job : Job;
            then assign worked := worked + take.job.hours;
        }
    }

    action def Hire {
        ref part ann : Worker := new Worker();
        ref part bob : Worker := new Worker();
        attribute staff : Integer := 0;

        perform ann.shift.start;
        then perform bob.shift.start;
        then send new Job(5) to ann;
        then send new Job(7) to bob;
        then accept when bob.worked > 0;
        then action { out gone = destroy(bob); }
        then assign staff := size((all Worker)->select { in worker; isDuring(worker) });
    }
}
