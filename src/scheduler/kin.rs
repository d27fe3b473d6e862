//! Which tasks are likely to hold each other's handles.

/// Who submitted a task, and when, in one word: a hash of the submitter, whether that is also the
/// one who joins it, and the number of the submission on its thread.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kin(pub u64);

impl Kin {
    const JOINED_BY_PARENT: u64 = 1 << 32;
    const DIGEST_NUMBER: u32 = (1 << 22) - 1;

    #[inline]
    pub fn new(parent: usize, number: u32) -> Kin {
        let hash = (parent as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Kin(hash >> 33 << 33 | u64::from(number))
    }

    /// The kin of this task when code whose children are like `joiners_child` waits for it.
    pub fn joined_by(self, joiners_child: Kin) -> Kin {
        Kin(self.0 | (Kin::JOINED_BY_PARENT * u64::from(self.is_sibling_of(joiners_child))))
    }

    /// Whether this task is likely to join `other`, or something that waits for it. Handles pass to
    /// younger siblings; a task whose own handle has left its parent may hold any.
    pub fn may_wait_for(self, other: Kin) -> bool {
        match self.is_sibling_of(other) {
            true => (self.0 as u32).wrapping_sub(other.0 as u32).cast_signed() > 0,
            false => self.0 & Kin::JOINED_BY_PARENT == 0,
        }
    }

    /// A short form: some of the hash, and the low bits of the number.
    #[inline]
    pub fn digest(self) -> u32 {
        (self.0 >> 32) as u32 & !Kin::DIGEST_NUMBER | self.0 as u32 & Kin::DIGEST_NUMBER
    }

    /// Whether `digest` seems to be that of an older sibling.
    pub fn is_younger_than(self, digest: u32) -> bool {
        let gap = self.digest().wrapping_sub(digest) & Kin::DIGEST_NUMBER;
        self.digest() ^ digest <= Kin::DIGEST_NUMBER && (1..Kin::DIGEST_NUMBER / 2).contains(&gap)
    }

    pub fn is_sibling_of(self, other: Kin) -> bool {
        self.0 >> 33 == other.0 >> 33
    }
}
