package Survey {
    doc /* What the drone does, and what it must keep to. */

    private import Airframe::Drone;
    private import SI::*;

    item def Launch;
    item def Recall;

    state def Flight {
        entry; then landed;
        state landed;
        state surveying;
        state returning;

        transition first landed accept Launch then surveying;
        transition first surveying accept Recall then returning;
        transition first surveying accept after 900 [s] then returning;
        transition first returning accept after 60 [s] then landed;
    }

    requirement def <'R-1'> LightEnough {
        doc /* The drone stays in the open category. */
        subject drone : Drone;
        require constraint { drone.takeOffWeight < 0.9 [kg] }
    }

    part surveyor : Drone;
    requirement lightEnough : LightEnough;
    satisfy lightEnough by surveyor;
}
