//! Numbers out of accessors: strided, sparse or quantized, and always within bounds.

use bytemuck::Pod;

use super::schema::{Accessor, Link, Sparse};
use super::{Reader, pick};
use crate::error::{Error, Result, bail, ensure};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    pub fn from_code(code: usize) -> Result<Self> {
        Ok(match code {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            _ => bail!("{code} is not a component type"),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// A stored number as the fraction that it stands for.
    pub fn normalize(self, number: f32) -> f32 {
        match self {
            Self::I8 => (number / 127.0).max(-1.0),
            Self::U8 => number / 255.0,
            Self::I16 => (number / 32_767.0).max(-1.0),
            Self::U16 => number / 65_535.0,
            Self::U32 => number / u32::MAX as f32,
            Self::F32 => number,
        }
    }
}

/// What an accessor's numbers are read as.
pub(super) trait Number: Copy + Default {
    fn from_stored(number: f64) -> Self;
}

impl Number for f32 {
    fn from_stored(number: f64) -> Self {
        number as f32
    }
}

impl Number for u32 {
    /// What is no index becomes one that is out of range.
    fn from_stored(number: f64) -> Self {
        if f64::from(number as u32) == number { number as u32 } else { u32::MAX }
    }
}

/// Whether integers stand for fractions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Integers {
    AsDeclared,
    /// For what can only be a fraction, since exporters forget to say so.
    Normalized,
}

impl Accessor {
    /// How many numbers make an element.
    pub fn width(&self) -> Result<usize> {
        Ok(match self.shape.as_str() {
            "SCALAR" => 1,
            "VEC2" => 2,
            "VEC3" => 3,
            "VEC4" => 4,
            "MAT4" => 16,
            shape => bail!("an accessor of type \"{shape}\" cannot be used here"),
        })
    }

    pub fn check_width(&self, width: usize) -> Result<()> {
        ensure!(self.width()? == width, "it is a {}, but {width} numbers an element are needed", self.shape);
        Ok(())
    }

    pub fn normalize(&self, numbers: &mut [f32], integers: Integers) -> Result<()> {
        let component = Component::from_code(self.component_type.0)?;
        if component != Component::F32 && (self.normalized || integers == Integers::Normalized) {
            numbers.iter_mut().for_each(|number| *number = component.normalize(*number));
        }
        Ok(())
    }

    /// The sparse part, if that is all there is.
    pub fn only_sparse(&self) -> Option<&Sparse> {
        self.sparse.as_deref().filter(|_| self.buffer_view.0.is_none())
    }
}

/// Groups numbers into vectors or matrices.
pub(super) fn group<T: Pod>(numbers: Vec<f32>) -> Vec<T> {
    bytemuck::try_cast_vec(numbers).unwrap_or_else(|(_, numbers)| bytemuck::pod_collect_to_vec(&numbers))
}

impl Reader<'_> {
    pub fn accessor(&self, link: Link) -> Result<&Accessor> {
        Ok(pick(&self.document.accessors, link, "accessor")?.1)
    }

    /// Counts an accessor against the size limit, at `size` bytes an element.
    pub fn reserve_accessor(&self, link: Link, size: usize) -> Result<()> {
        let (index, accessor) = pick(&self.document.accessors, link, "accessor")?;
        let count = accessor.count.0;
        self.source.reserve(count, size).map_err(|error| error.during(format!("accessor {index} has {count} elements")))
    }

    pub fn floats(&self, link: Link, width: usize, integers: Integers) -> Result<Vec<f32>> {
        let mut numbers = self.numbers(link, width)?;
        self.accessor(link)?.normalize(&mut numbers, integers)?;
        Ok(numbers)
    }

    /// The numbers as stored, `width` to an element. The caller has reserved room for them.
    pub fn numbers<T: Number>(&self, link: Link, width: usize) -> Result<Vec<T>> {
        let (index, accessor) = pick(&self.document.accessors, link, "accessor")?;
        let read = || {
            accessor.check_width(width)?;
            let component = Component::from_code(accessor.component_type.0)?;
            let count = accessor.count.0;
            let mut numbers = match accessor.buffer_view.0 {
                Some(_) => self.run(accessor.buffer_view, accessor.byte_offset.0, count, width, component)?,
                None => vec![T::default(); count * width],
            };
            if let Some(sparse) = &accessor.sparse {
                let (indices, values) = self.sparse::<T>(accessor, sparse, width)?;
                for (&index, value) in indices.iter().zip(values.chunks_exact(width)) {
                    numbers[index as usize * width..][..width].copy_from_slice(value);
                }
            }
            Ok(numbers)
        };
        read().map_err(|error: Error| error.during(format!("accessor {index}")))
    }

    /// The elements that a sparse accessor replaces, and their values.
    pub fn sparse<T: Number>(&self, accessor: &Accessor, sparse: &Sparse, width: usize) -> Result<(Vec<u32>, Vec<T>)> {
        let (count, total) = (sparse.count.0, accessor.count.0);
        ensure!(count <= total, "its sparse part has {count} elements, but it has only {total}");
        let (indices, values) = (&sparse.indices, &sparse.values);
        let component = Component::from_code(indices.component_type.0)?;
        let indices: Vec<u32> = self.run(indices.buffer_view, indices.byte_offset.0, count, 1, component)?;
        if let Some(index) = indices.iter().find(|&&index| index as usize >= total) {
            bail!("sparse index {index} is out of range: there are {total} elements");
        }
        let component = Component::from_code(accessor.component_type.0)?;
        Ok((indices, self.run(values.buffer_view, values.byte_offset.0, count, width, component)?))
    }

    /// `count` elements out of a view.
    fn run<T: Number>(&self, view: Link, offset: usize, count: usize, width: usize, of: Component) -> Result<Vec<T>> {
        Ok(self.elements(view, offset, count, width, of)?.decode(0..count))
    }

    /// Checks that a view holds `count` elements.
    pub fn elements(
        &self,
        view: Link,
        offset: usize,
        count: usize,
        width: usize,
        of: Component,
    ) -> Result<Elements<'_>> {
        let (bytes, stride) = self.buffers.view(view)?;
        let size = width * of.size();
        let stride = stride.unwrap_or(size);
        ensure!(stride >= size, "its stride of {stride} bytes is less than an element's {size}");
        let span = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
        let Some(bytes) = bytes.get(offset..).and_then(|rest| rest.get(..span)) else {
            bail!("{count} elements at byte {offset} are out of range: its buffer view has {} bytes", bytes.len());
        };
        Ok(Elements { bytes, stride, width, component: of })
    }
}

/// An accessor's elements, as they are stored.
pub(super) struct Elements<'a> {
    bytes: &'a [u8],
    stride: usize,
    width: usize,
    component: Component,
}

impl Elements<'_> {
    /// The numbers of these elements, which must be in range.
    pub fn decode<T: Number>(&self, wanted: impl ExactSizeIterator<Item = usize>) -> Vec<T> {
        match self.component {
            Component::I8 => self.convert(wanted, i8::from_le_bytes),
            Component::U8 => self.convert(wanted, u8::from_le_bytes),
            Component::I16 => self.convert(wanted, i16::from_le_bytes),
            Component::U16 => self.convert(wanted, u16::from_le_bytes),
            Component::U32 => self.convert(wanted, u32::from_le_bytes),
            Component::F32 => self.convert(wanted, f32::from_le_bytes),
        }
    }

    fn convert<T: Number, S: Into<f64>, const SIZE: usize>(
        &self,
        wanted: impl ExactSizeIterator<Item = usize>,
        decode: impl Fn([u8; SIZE]) -> S,
    ) -> Vec<T> {
        let mut numbers = Vec::with_capacity(wanted.len() * self.width);
        for element in wanted {
            let stored = &self.bytes[element * self.stride..].as_chunks().0[..self.width];
            numbers.extend(stored.iter().map(|&stored| T::from_stored(decode(stored).into())));
        }
        numbers
    }
}
