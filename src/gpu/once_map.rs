//! A concurrent map that computes each value once.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

pub(crate) struct OnceMap<T>(Mutex<HashMap<String, Arc<OnceLock<T>>>>);

impl<T> Default for OnceMap<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> OnceMap<T> {
    /// Calls `compute` if `key` is new. Concurrent callers with the same key wait for it, and others do not.
    pub fn get_or_init(&self, key: &str, compute: impl FnOnce() -> T) -> T {
        let cell = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key.into()).or_default());
        cell.get_or_init(compute).clone()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::OnceMap;

    #[test]
    fn concurrent_callers_share_one_computation_per_key() {
        let (map, call_count) = (OnceMap::default(), AtomicUsize::new(0));
        let get_value = |key| map.get_or_init(key, || call_count.fetch_add(1, Ordering::Relaxed));
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| assert_eq!(get_value("first"), 0)))));
        assert_eq!(get_value("second"), 1);
    }
}
