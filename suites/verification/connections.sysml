// `connect`, `interface` and `send … to`. Whichever way an item goes, it can be accepted in the next step only.
private import ScalarValues::*;

item def Ask;
item def Answer;
item def Start;
port def Talk { out item ask : Ask; in item answer : Answer; }
port def Starter { in item go : Start; }
interface def Conversation { end asking : Talk; end answering : ~Talk; }

part def Client {
    port starter : Starter;
    port talk : Talk;
    exhibit state Mode {
        entry; then Idle;
        state Idle;
        state Waiting;
        state Served;
        transition first Idle accept Start via starter do send new Ask() via talk then Waiting;
        transition first Waiting accept Answer via talk then Served;
    }
}

part def Server {
    port talk : ~Talk;
    exhibit state Mode {
        entry; then Serving;
        state Serving;
        transition first Serving accept Ask via talk do send new Answer() via talk then Serving;
    }
}

part def Connected {
    port starter : Starter;
    part client : Client;
    part server : Server;
    connect starter to client.starter;
    connect client.talk to server.talk;
}

part def Interfaced {
    port starter : Starter;
    part client : Client;
    part server : Server;
    bind client.starter = starter;
    interface : Conversation connect client.talk to server.talk;
}

part def OneWay {
    port starter : Starter;
    part client : Client;
    part server : Server;
    bind starter = client.starter;
    flow from client.talk to server.talk;
}

part def Addressed {
    part bell {
        attribute rings : Integer := 0;
        exhibit state Mode {
            entry; then Listening;
            state Listening;
            transition first Listening accept Ask do assign rings := rings + 1 then Listening;
        }
    }
    part visitor {
        exhibit state Mode {
            entry; then Arriving;
            state Arriving;
            state Ringing { entry send new Ask() to bell; }
            transition first Arriving then Ringing;
        }
    }
}

// passed in 3
verification def ConnectionCarriesBothWays {
    subject pair : Connected;
    objective { require constraint { eventually(isStateActive(pair.client.Mode.Served)) } }
}

// failed in 1
verification def ConnectedClientNeverWaits {
    subject pair : Connected;
    objective { require constraint { mustAlways(not isStateActive(pair.client.Mode.Waiting)) } }
}

// passed in 3
verification def InterfaceCarriesBothWays {
    subject pair : Interfaced;
    objective { require constraint { eventually(isStateActive(pair.client.Mode.Served)) } }
}

// failed in 3
verification def InterfacedClientIsNeverServed {
    subject pair : Interfaced;
    objective { require constraint { not eventually(isStateActive(pair.client.Mode.Served)) } }
}

// failed
verification def FlowCarriesTheAnswer {
    subject pair : OneWay;
    objective { require constraint { eventually(isStateActive(pair.client.Mode.Served)) } }
}

// passed in 2
verification def BellRings {
    subject door : Addressed;
    objective { require constraint { eventually(door.bell.rings == 1) } }
}

// failed
verification def BellRingsTwice {
    subject door : Addressed;
    objective { require constraint { eventually(door.bell.rings == 2) } }
}
