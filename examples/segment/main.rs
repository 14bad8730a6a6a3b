//! Classifies each pixel of an image, alone or as a served problem. `farm.py` calls the latter.

mod classes;
#[cfg(feature = "serve")]
mod served;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use armi::{Error, Group, Result};
use armi_examples::{print_summary, random};
use clap::Parser;
use classes::{Class, Classifier, Pixel};
use image::{ImageFormat, RgbImage};
use pcontainers::PVector;

const SAMPLE_SIDE: u32 = 600;

/// Gives each pixel of a PNG to the likeliest of some classes, such as trees, shadow and road.
///
/// Without --input it classifies a generated image, and checks the result.
#[derive(Parser)]
struct Options {
    /// The image, as PNG
    #[arg(long, value_name = "IMAGE", requires = "classes")]
    input: Option<PathBuf>,
    /// A JSON list of classes. Each has a name, a colour, a mean, a covariance and a prior, for RGB from 0 to 255
    #[arg(long, value_name = "FILE", requires = "input")]
    classes: Option<PathBuf>,
    /// Write the image in the classes' colours here, as PNG
    #[arg(long, value_name = "IMAGE")]
    output: Option<PathBuf>,
    /// Be a server with the problem `segment`, and write this connection file. It needs the feature `serve`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["input", "output"])]
    serve: Option<PathBuf>,
    /// Join the agent that has written this connection file
    #[arg(long, value_name = "FILE", requires = "serve")]
    agent: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    match &options.serve {
        None => armi::run(|world| run(world, &options)),
        #[cfg(feature = "serve")]
        Some(file) => {
            let mut settings = armi_serve::ServerOptions::new(file);
            settings.agent = options.agent;
            served::serve(&settings)
        }
        #[cfg(not(feature = "serve"))]
        Some(_) => Err(Error::other("--serve needs a build with `--features serve`")),
    }
}

fn run(world: &Group, options: &Options) -> Result<()> {
    let refuse = |cause: String| Error::other(cause).on_every_member();
    let loaded = if world.rank() == 0 { load(options) } else { Ok(Default::default()) };
    let (image, classes) = world.first_error(loaded)?.map_err(refuse)?;
    let classes = world.all_gather(classes)?.concat();
    let classifier = Classifier::new(&classes).map_err(refuse)?;

    let mut pixels = PVector::from_local(world, image.as_chunks().0.to_vec())?;
    pixels.rebalance()?;
    let labels = pixels.into_local()?.into_iter().map(|pixel| classifier.classify(pixel));
    let labels = PVector::from_local(world, labels.collect())?;
    let all = if world.rank() == 0 { labels.get_range(..)? } else { Vec::new() };
    labels.fence()?;
    if world.rank() != 0 {
        return Ok(());
    }

    if options.input.is_none()
        && !(0..).zip(&all).all(|(at, &label)| usize::from(label) == sample_class(at))
    {
        return Err(Error::other("a pixel of the generated image is in the wrong class"));
    }
    if let Some(path) = &options.output {
        let bytes = all.iter().flat_map(|&label| classes[usize::from(label)].colour).collect();
        let coloured = RgbImage::from_vec(image.width(), image.height(), bytes)
            .expect("each pixel has a label");
        coloured
            .save_with_format(path, ImageFormat::Png)
            .map_err(|cause| Error::other(about(path, cause)))?;
    }
    let mut counts = vec![0_usize; classes.len()];
    all.iter().for_each(|&label| counts[usize::from(label)] += 1);
    let lines = classes
        .iter()
        .zip(counts)
        .map(|(class, count)| format!("{:?}: {count} pixels", class.name));
    print_summary(world, None, &Vec::from_iter(lines).join("\n"))
}

fn about(path: &Path, cause: impl Display) -> String {
    format!("{}: {cause}", path.display())
}

fn load(options: &Options) -> Result<(RgbImage, Vec<Class>), String> {
    let (Some(input), Some(classes)) = (&options.input, &options.classes) else {
        return Ok(sample());
    };
    let image = image::open(input).map_err(|cause| about(input, cause))?.into_rgb8();
    let text = std::fs::read_to_string(classes).map_err(|cause| about(classes, cause))?;
    Ok((
        image,
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|cause| about(classes, cause))?,
    ))
}

/// Diagonal stripes.
fn sample_class(pixel: u32) -> usize {
    ((pixel / SAMPLE_SIDE + pixel % SAMPLE_SIDE) / 50 % 3) as usize
}

fn sample() -> (RgbImage, Vec<Class>) {
    let kinds: [(&str, Pixel); 3] =
        [("trees", [40, 120, 50]), ("shadow", [20, 20, 40]), ("road", [150, 150, 150])];
    let image = RgbImage::from_fn(SAMPLE_SIDE, SAMPLE_SIDE, |x, y| {
        let pixel = y * SAMPLE_SIDE + x;
        let (noise, colour) = (random(1, pixel.into()).to_le_bytes(), kinds[sample_class(pixel)].1);
        image::Rgb([0, 1, 2].map(|channel| colour[channel] - 15 + noise[channel] % 31))
    });
    let covariance = [[80.0, 0.0, 0.0], [0.0, 80.0, 0.0], [0.0, 0.0, 80.0]];
    let class = |(name, colour): (&str, Pixel)| Class {
        name: name.into(),
        colour,
        mean: colour.map(f64::from),
        covariance,
        prior: 1.0 / 3.0,
    };
    (image, kinds.map(class).into())
}
