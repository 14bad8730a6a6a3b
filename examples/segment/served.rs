//! The classification as a problem of a server.

use armi::{Error, Result};
use armi_serve::{Array, Job, Json, Problem, Server, ServerOptions};
use pcontainers::{Distribution, PVector};

use crate::classes::{Class, Classifier};

pub fn serve(options: &ServerOptions) -> Result<()> {
    let help =
        "Classifies RGB pixels. Returns each pixel's class, and the image in the classes' colours.";
    let problem =
        Problem::new("segment", help, ["image", "classes"], ["labels", "coloured"], segment);
    Server::new().problem(problem).run(options)
}

fn segment(job: &Job, image: Array, Json(classes): Json<Vec<Class>>) -> Result<(Array, Array)> {
    let (group, refuse) = (job.group(), |cause: String| Error::other(cause).on_every_member());
    let &[rows, columns, 3] = image.shape() else {
        return Err(refuse(format!(
            "`image` must have the shape [rows, columns, 3], not {:?}",
            image.shape()
        )));
    };
    let classifier = Classifier::new(&classes).map_err(refuse)?;

    // No pixel may be split between two ranks.
    let blocks = Distribution::block(rows * columns, group.size());
    let mut bytes: PVector<u8> = image.to_vector().map_err(|cause| {
        refuse(format!("`image` must hold whole numbers from 0 to 255: {}", cause.message()))
    })?;
    bytes.redistribute(Distribution::from_counts(&Vec::from_iter(
        (0..group.size()).map(|rank| 3 * blocks.local_len(rank)),
    ))?)?;
    let labels = Vec::from_iter(
        bytes.into_local()?.as_chunks().0.iter().map(|&pixel| classifier.classify(pixel)),
    );
    let coloured =
        Vec::from_iter(labels.iter().flat_map(|&label| classes[usize::from(label)].colour));
    Ok((
        Array::from_local(group, &[rows, columns], &labels)?,
        Array::from_local(group, image.shape(), &coloured)?,
    ))
}
