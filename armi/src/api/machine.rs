//! Whether a location has the core that it needs.

use super::Group;

impl Group {
    /// Whether this location's process has more threads than its share of the cores, so that they
    /// take turns. A communication thread counts. It is false in the simulator. Does not wait.
    pub fn is_crowded(&self) -> bool {
        self.location().machine().crowded
    }
}
