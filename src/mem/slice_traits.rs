//! What lets a `NumaVec` stand wherever a slice does.

use super::NumaVec;
use rayon::prelude::*;
use serde::{Serialize, Serializer};
use std::hash::{Hash, Hasher};
use std::{fmt, slice};

impl<T: fmt::Debug> fmt::Debug for NumaVec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: PartialEq, Slice: AsRef<[T]> + ?Sized> PartialEq<Slice> for NumaVec<T> {
    fn eq(&self, other: &Slice) -> bool {
        **self == *other.as_ref()
    }
}

impl<T: Eq> Eq for NumaVec<T> {}

impl<T: Hash> Hash for NumaVec<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl<T: Serialize> Serialize for NumaVec<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}

impl<T> AsRef<[T]> for NumaVec<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T> AsMut<[T]> for NumaVec<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<'a, T> IntoIterator for &'a NumaVec<T> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut NumaVec<T> {
    type Item = &'a mut T;
    type IntoIter = slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<'a, T: Sync> IntoParallelIterator for &'a NumaVec<T> {
    type Item = &'a T;
    type Iter = rayon::slice::Iter<'a, T>;

    fn into_par_iter(self) -> Self::Iter {
        self[..].into_par_iter()
    }
}

impl<'a, T: Send> IntoParallelIterator for &'a mut NumaVec<T> {
    type Item = &'a mut T;
    type Iter = rayon::slice::IterMut<'a, T>;

    fn into_par_iter(self) -> Self::Iter {
        self.as_mut().into_par_iter()
    }
}
