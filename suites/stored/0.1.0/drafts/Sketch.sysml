part unfinished : NotYetDefined;
