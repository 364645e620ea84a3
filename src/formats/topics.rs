//! Lists of topics and nationalities.
