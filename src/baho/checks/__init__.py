"""Each check gives a finding or nothing."""
