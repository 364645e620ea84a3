//! Hash tables with a fast hasher, for hot paths whose keys are our own numbers or digests.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;

pub type FastMap<K, V> = HashMap<K, V, RandomState>;
pub type FastSet<K> = HashSet<K, RandomState>;
