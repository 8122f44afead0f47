//! MapReduce, Spark and elastic apps, on cases small enough to work out on paper.

mod case;
mod elastic;
mod inputs;
mod mapreduce;
mod spark;
