//! Emulated device memory: allocations and the layout of the virtual address space.

use std::sync::atomic::AtomicU32;

use super::error::EmulatorError;

/// The high bits of an address are the index of a region, and this many low bits are an offset into it. Regions are
/// so far apart that no 32-bit index reaches from one into another.
pub const REGION_BITS: u32 = 40;
pub const LOCAL_REGION: usize = 1;
pub const SHARED_REGION: usize = 2;
pub const FIRST_CONSTANT_REGION: usize = 3;
pub const CONSTANT_BANK_COUNT: usize = 5;
/// A module's `__device__` variables: one region for those with initializers, and one for the others.
pub const FIRST_VARIABLE_REGION: usize = FIRST_CONSTANT_REGION + CONSTANT_BANK_COUNT;
pub const VARIABLE_REGION_COUNT: usize = 2;
const FIRST_ALLOCATION_REGION: usize = FIRST_VARIABLE_REGION + VARIABLE_REGION_COUNT;

pub const fn get_region_address(region: usize) -> u64 {
    (region as u64) << REGION_BITS
}

/// A region of global memory during a launch. Its words are atomic because a faulty kernel's stores may race.
#[derive(Clone, Copy, Default)]
pub struct GlobalRegion<'a> {
    pub words: &'a [AtomicU32],
    pub byte_count: usize,
}

/// A set of device allocations. It is cheap to create, so each parallel task can own one.
#[derive(Default)]
pub struct Memory {
    allocations: Vec<Option<Allocation>>,
}

struct Allocation {
    /// The element type aligns the bytes for any scalar.
    storage: Vec<u64>,
    byte_count: usize,
}

impl Memory {
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns the address of `byte_count` new zero bytes.
    pub fn allocate(&mut self, byte_count: usize) -> Result<u64, EmulatorError> {
        let storage = (byte_count as u64 >> REGION_BITS == 0)
            .then(|| bytemuck::allocation::try_zeroed_vec(byte_count.div_ceil(8)).ok())
            .flatten()
            .ok_or(EmulatorError::OutOfMemory(byte_count))?;
        let index = self.allocations.iter().position(Option::is_none).unwrap_or_else(|| {
            self.allocations.push(None);
            self.allocations.len() - 1
        });
        self.allocations[index] = Some(Allocation { storage, byte_count });
        Ok(get_region_address(FIRST_ALLOCATION_REGION + index))
    }

    /// Frees the allocation that starts at `address`.
    pub fn free(&mut self, address: u64) -> Result<(), EmulatorError> {
        match self.find_range(address, 0)? {
            (index, 0) => self.allocations[index] = None,
            _ => return Err(EmulatorError::InvalidRange { address, size: 0 }),
        }
        Ok(())
    }

    /// Borrows `size` bytes without a copy. The start of an allocation is aligned to 8 bytes.
    pub fn get_bytes(&self, address: u64, size: usize) -> Result<&[u8], EmulatorError> {
        let (index, offset) = self.find_range(address, size)?;
        let allocation = self.allocations[index].as_ref().expect("find_range returns a live allocation");
        Ok(&bytemuck::cast_slice(&allocation.storage)[offset..offset + size])
    }

    pub fn get_bytes_mut(&mut self, address: u64, size: usize) -> Result<&mut [u8], EmulatorError> {
        let (index, offset) = self.find_range(address, size)?;
        let allocation = self.allocations[index].as_mut().expect("find_range returns a live allocation");
        Ok(&mut bytemuck::cast_slice_mut(&mut allocation.storage)[offset..offset + size])
    }

    pub fn write_bytes(&mut self, address: u64, bytes: &[u8]) -> Result<(), EmulatorError> {
        self.get_bytes_mut(address, bytes.len()).map(|destination| destination.copy_from_slice(bytes))
    }

    /// Returns the index of the allocation that contains the range, and the range's offset in it.
    fn find_range(&self, address: u64, size: usize) -> Result<(usize, usize), EmulatorError> {
        let index = ((address >> REGION_BITS) as usize).wrapping_sub(FIRST_ALLOCATION_REGION);
        let offset = (address % get_region_address(1)) as usize;
        match self.allocations.get(index) {
            Some(Some(allocation)) if offset.saturating_add(size) <= allocation.byte_count => Ok((index, offset)),
            _ => Err(EmulatorError::InvalidRange { address, size }),
        }
    }

    /// The regions of the allocations, which follow those of the variables. A freed one is empty.
    pub(super) fn share_regions(&mut self) -> impl Iterator<Item = GlobalRegion<'_>> {
        self.allocations.iter_mut().map(|allocation| {
            allocation.as_mut().map_or_default(|allocation| GlobalRegion {
                words: AtomicU32::from_mut_slice(bytemuck::cast_slice_mut(&mut allocation.storage)),
                byte_count: allocation.byte_count,
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    #[test]
    fn ranges_are_checked_to_the_byte() {
        let mut memory = Memory::new();
        let address = memory.allocate(5).unwrap();
        memory.write_bytes(address + 3, &[7, 8]).unwrap();
        assert_eq!(memory.get_bytes(address, 5).unwrap(), [0, 0, 0, 7, 8]);
        for (address, size) in [(address + 3, 3), (address - 1, 1), (0, 0), (address + 1, usize::MAX)] {
            assert_matches!(memory.get_bytes(address, size), Err(EmulatorError::InvalidRange { .. }));
        }
    }

    #[test]
    fn only_the_start_of_a_live_allocation_can_be_freed() {
        let mut memory = Memory::new();
        let address = memory.allocate(8).unwrap();
        assert_matches!(memory.free(address + 4), Err(EmulatorError::InvalidRange { .. }));
        memory.free(address).unwrap();
        assert_matches!(memory.free(address), Err(EmulatorError::InvalidRange { .. }));
        assert_matches!(memory.allocate(usize::MAX), Err(EmulatorError::OutOfMemory(_)));
    }
}
