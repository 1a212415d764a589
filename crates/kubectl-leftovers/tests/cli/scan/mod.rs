//! `scan`, on a cluster and on files.

mod blind_spots;
mod bulk;
mod bundles;
mod fleets;
mod odd_clusters;
mod offline;
mod partial_dumps;
mod reports;
