//! Numbered things, and the tables that hold them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub trait Id: Copy + 'static {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares numbers of distinct types. With `pub fn index`, their users need not import [`Id`].
#[macro_export]
macro_rules! ids {
    (pub fn index; $($(#[$doc:meta])* $name:ident,)*) => {$(
        $crate::ids!($(#[$doc])* $name,);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                $crate::Id::index(self)
            }
        }
    )*};
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $crate::Id for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A key into [`Sources`](crate::Sources).
    Site,
    SlotId,
    /// The program's own objects come first. Those that a run creates are numbered after them.
    ObjectId,
    ClassId,
    /// A feature and all that redefine it share one. Its site gives its name.
    FeatureId,
    FunctionId,
    ActionId,
    /// Counts within one graph.
    NodeId,
    MachineId,
    StateId,
    TransitionId,
}

/// A vector that is indexed by one kind of id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table<I, T>(Vec<T>, PhantomData<fn(I)>);

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I: Id, T> Table<I, T> {
    pub fn push(&mut self, item: T) -> I {
        self.0.push(item);
        I::from_index(self.0.len() - 1)
    }

    /// The id that the next item will get.
    pub fn next_id(&self) -> I {
        I::from_index(self.0.len())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + Clone + use<I, T> {
        (0..self.0.len()).map(I::from_index)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + Clone {
        self.0.iter().enumerate().map(|(index, item)| (I::from_index(index), item))
    }

    pub fn values(&self) -> std::slice::Iter<'_, T> {
        self.0.iter()
    }

    pub fn values_mut(&mut self) -> std::slice::IterMut<'_, T> {
        self.0.iter_mut()
    }
}

impl<I, T> FromIterator<T> for Table<I, T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        Self(items.into_iter().collect(), PhantomData)
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Table<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}
