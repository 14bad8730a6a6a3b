//! Disjoint sets, as a forest in a map from each element to its parent.
//!
//! Elements are ranked by their hash, and a parent always ranks below its child, so there is no
//! cycle, a tree's root is its lowest element, and trees are shallow whatever the input.
//!
//! A union is a call `link(high, low)` that runs where `high` lives. If `high` is a root it takes
//! `low` as its parent. Otherwise it keeps the lower of its parent and `low`, which shortens its
//! path, and passes on the union of those two. Count a call in flight as an edge: then no step changes
//! which elements are connected, in any interleaving, and each step lowers the call's `high`, so calls
//! end. After a fence none is in flight, and the trees are the sets.

use std::hash::{BuildHasher, Hash};

use armi::{Group, Result, Wire};
use serde::{Deserialize, Serialize};

use crate::hash::FixedState;
use crate::map::{MapHandle, PMap, Piece, Router};

/// Disjoint sets of elements, merged by one-sided calls.
///
/// A union passes through several locations, so it is visible only after a fence, also to its
/// writer. A set's representative depends on its members alone: not on the order of the unions, or on
/// the number of locations.
///
/// ```
/// use pcontainers::PUnionFind;
///
/// armi::Runtime::threads(3).run(|world| {
///     let sets = PUnionFind::new(world);
///     sets.union(world.rank(), world.rank() + 1);
///     sets.insert(9);
///     assert_eq!(sets.set_count()?, 2);
///     assert!(sets.same_set(&0, &3)?);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[derive(Debug)]
pub struct PUnionFind<K: Wire = u64> {
    pub(crate) parents: PMap<K, K>,
}

impl<K: Wire + Hash + Ord + Clone> PUnionFind<K> {
    /// Creates the structure with no elements.
    ///
    /// Collective; does not wait.
    #[track_caller]
    pub fn new(group: &Group) -> Self {
        let _operation = armi::operation("PUnionFind::new");
        PUnionFind { parents: PMap::new(group) }
    }

    /// The group that shares the sets. Local.
    pub fn group(&self) -> &Group {
        self.parents.group()
    }

    /// Returns a handle, through which methods can use the sets. Local.
    pub fn handle(&self) -> UnionFindHandle<K> {
        UnionFindHandle { parents: self.parents.handle() }
    }

    /// Adds `element` in a set of its own, unless it is there already.
    ///
    /// One-sided; does not wait.
    #[track_caller]
    pub fn insert(&self, element: K) {
        insert(self.parents.router(), element);
    }

    /// Merges the sets of `a` and `b`, and adds either if it is new.
    ///
    /// One-sided; does not wait.
    #[track_caller]
    pub fn union(&self, a: K, b: K) {
        union(self.parents.router(), a, b);
    }

    /// Returns the representative of the set that holds `element`, or `None` if the element was never added. Call
    /// [`fence`](Self::fence) first, so that earlier unions are complete.
    ///
    /// One-sided; waits.
    #[track_caller]
    pub fn find(&self, element: &K) -> Result<Option<K>> {
        let _operation = armi::operation("PUnionFind::find");
        Ok(self.gather(std::slice::from_ref(element))?.pop().flatten())
    }

    /// Returns whether `a` and `b` are equal or in the same set. Call [`fence`](Self::fence) first, so that earlier
    /// unions are complete.
    ///
    /// One-sided; waits.
    #[track_caller]
    pub fn same_set(&self, a: &K, b: &K) -> Result<bool> {
        let _operation = armi::operation("PUnionFind::same_set");
        let roots = self.gather(&[a.clone(), b.clone()])?;
        Ok(a == b || (roots[0].is_some() && roots[0] == roots[1]))
    }

    /// Does [`find`](Self::find) for each of `elements`. Call [`fence`](Self::fence) first, so that earlier unions
    /// are complete.
    ///
    /// One-sided; waits.
    #[track_caller]
    pub fn gather(&self, elements: &[K]) -> Result<Vec<Option<K>>> {
        let _operation = armi::operation("PUnionFind::gather");
        let parents = self.parents.gather(elements)?;
        // Paths meet as they rise, so each step asks about every ancestor once: a root is not mobbed.
        let mut ancestors: Vec<K> = parents.iter().flatten().cloned().collect();
        let mut known = std::collections::HashMap::<K, K, FixedState>::default();
        while !ancestors.is_empty() {
            ancestors.sort_unstable();
            ancestors.dedup();
            let above = self.parents.gather(&ancestors)?;
            let links = ancestors.into_iter().zip(above.iter().cloned());
            known.extend(links.map(|(child, parent)| (child.clone(), parent.unwrap_or(child))));
            ancestors =
                above.into_iter().flatten().filter(|key| !known.contains_key(key)).collect();
        }
        let root_of = |parent: K| {
            let mut ancestor = &parent;
            while let Some(above) = known.get(ancestor).filter(|above| *above != ancestor) {
                ancestor = above;
            }
            ancestor.clone()
        };
        Ok(parents.into_iter().map(|parent| parent.map(root_of)).collect())
    }

    /// Completes every member's earlier unions.
    ///
    /// Collective; waits.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        let _operation = armi::operation("PUnionFind::fence");
        self.parents.fence()
    }

    /// The number of elements on all locations together.
    ///
    /// Collective; fences these sets.
    #[track_caller]
    pub fn global_len(&self) -> Result<usize> {
        let _operation = armi::operation("PUnionFind::global_len");
        self.parents.global_len()
    }

    /// The number of sets.
    ///
    /// Collective; fences these sets.
    #[track_caller]
    pub fn set_count(&self) -> Result<usize> {
        let _operation = armi::operation("PUnionFind::set_count");
        self.parents
            .count_entries(|forest| forest.iter().filter(|(key, parent)| key == parent).count())
    }

    /// This location's elements, each with its representative, in no particular order. It also
    /// flattens the trees, which makes later finds quick.
    ///
    /// Collective; fences these sets.
    #[track_caller]
    pub fn representatives(&self) -> Result<Vec<(K, K)>> {
        let _operation = armi::operation("PUnionFind::representatives");
        self.fence()?;
        let (elements, parents): (Vec<K>, Vec<K>) =
            self.parents.local().iter().map(|(key, parent)| (key.clone(), parent.clone())).unzip();
        let mut distinct = parents.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let roots = self.gather(&distinct)?;
        let root_of = |parent: K| {
            let found = distinct.binary_search(&parent).ok().and_then(|at| roots[at].clone());
            found.unwrap_or(parent)
        };
        let pairs: Vec<(K, K)> =
            elements.into_iter().zip(parents.into_iter().map(root_of)).collect();
        let mut forest = self.parents.local_mut();
        for (element, root) in &pairs {
            if let Some(parent) = forest.get_mut(element) {
                parent.clone_from(root);
            }
        }
        drop(forest);
        // No member may start new unions while another still reads the forest.
        self.group().barrier()?;
        Ok(pairs)
    }
}

/// A handle through which methods can use a [`PUnionFind`]. Store it in a piece, or pass it as an argument.
///
/// What a method writes through it is complete after a fence of the group.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct UnionFindHandle<K: Wire = u64> {
    parents: MapHandle<K, K>,
}

impl<K: Wire + Hash + Ord + Clone> UnionFindHandle<K> {
    /// As [`PUnionFind::insert`]. One-sided; does not wait.
    #[track_caller]
    pub fn insert(&self, element: K) {
        insert(&self.parents.router(), element);
    }

    /// As [`PUnionFind::union`]. One-sided; does not wait.
    #[track_caller]
    pub fn union(&self, a: K, b: K) {
        union(&self.parents.router(), a, b);
    }
}

impl<K: Wire> Clone for UnionFindHandle<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K: Wire> Copy for UnionFindHandle<K> {}

/// Unrelated to the hash that places elements, or all roots would be on rank 0.
fn ranking<K: Hash>(element: &K) -> (u64, &K) {
    (FixedState::named(1_u8).hash_one(element), element)
}

#[track_caller]
fn insert<K: Wire + Hash + Eq + Clone>(router: &Router<K, K>, element: K) {
    let add = |piece: &mut Piece<K, K>, element, ()| {
        piece.table.entry(element).or_insert_with_key(K::clone);
    };
    router.send(element, add, ());
}

#[track_caller]
fn union<K: Wire + Hash + Ord + Clone>(router: &Router<K, K>, a: K, b: K) {
    match ranking(&a).cmp(&ranking(&b)) {
        std::cmp::Ordering::Greater => router.send(a, link, b),
        std::cmp::Ordering::Less => router.send(b, link, a),
        std::cmp::Ordering::Equal => insert(router, a),
    }
}

fn link<K: Wire + Hash + Ord + Clone>(piece: &mut Piece<K, K>, high: K, low: K) {
    let parent = piece.table.entry(high.clone()).or_insert_with_key(K::clone);
    if *parent == high {
        parent.clone_from(&low);
        insert(&piece.router, low);
    } else if *parent != low {
        let former = parent.clone();
        if ranking(&low) < ranking(&former) {
            parent.clone_from(&low);
        }
        union(&piece.router, former, low);
    }
}
