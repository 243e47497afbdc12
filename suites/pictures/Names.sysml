// Names that each notation would read as its own syntax.
private import ScalarValues::*;

item def '<b>"go"</b> &amp; #1;';

part def '</svg></title><script>' {
    port 'a|b' { in item signal : '<b>"go"</b> &amp; #1;'; }
    attribute 'größe \\N' : Integer := 0;
    exhibit state '機械の状態 %% end' {
        entry; then '1. *not* `code`';
        state '1. *not* `code`';
        state 'direction LR <<fork>> [[join]]';
        state 'Готово\n]]> --> {x}: $$y$$ \\';
        transition first '1. *not* `code`' accept '<b>"go"</b> &amp; #1;' via 'a|b'
            if 'größe \\N' < 1 do assign 'größe \\N' := 1 then 'direction LR <<fork>> [[join]]';
        transition first 'direction LR <<fork>> [[join]]' accept '<b>"go"</b> &amp; #1;' via 'a|b'
            then 'Готово\n]]> --> {x}: $$y$$ \\';
    }
}

action def '"] --> <i>' { first start; then action '- _a_ "b" (c) [d](e)'; then action 'שלום </style>'; then done; }

calc def eventually { in condition : Boolean[1]; return : Boolean[1]; }
calc def isStateActive { in state tested[1]; return : Boolean[1]; }

verification def '<img src="x">' {
    subject 'it\'s' : '</svg></title><script>';
    objective { require constraint {
        eventually(isStateActive('it\'s'.'機械の状態 %% end'.'Готово\n]]> --> {x}: $$y$$ \\'))
    } }
}
