//! The quick slice of fuzzing: every target's examples, and seeded mutations of them.

#![cfg(test)]

use hookstep_fuzz::TARGETS;
use rand::{Rng, RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};
use std::panic;

const MUTANTS: usize = 3000;

/// Replaces a few bytes, or none, with a random byte, a piece of some example, or nothing.
fn mutate(input: &mut Vec<u8>, examples: &[u8], rng: &mut impl Rng) {
    let mut piece_of = |bytes: &[u8], longest: usize| {
        let start = rng.random_range(0..=bytes.len());
        start..bytes.len().min(start + rng.random_range(0..=longest))
    };
    let (old, new) = (piece_of(input, 3), piece_of(examples, 6));
    let new = if rng.random_bool(0.3) { vec![rng.random()] } else { examples[new].to_vec() };
    input.splice(old, new);
}

#[test]
fn every_parser_keeps_its_promises_on_mutated_examples() {
    for target in TARGETS {
        let run = |input: &[u8]| {
            let result = panic::catch_unwind(|| target.run(input));
            result.unwrap_or_else(|_| panic!("{} fails on {:?}", target.name, String::from_utf8_lossy(input)))
        };
        let examples: Vec<_> = target.seeds.lines().map(str::as_bytes).collect();
        examples.iter().for_each(|example| _ = run(example));

        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let accepted = (0..MUTANTS).filter(|_| {
            let mut input = examples.choose(&mut rng).unwrap().to_vec();
            (0..rng.random_range(1..=3)).for_each(|_| mutate(&mut input, target.seeds.as_bytes(), &mut rng));
            run(&input)
        });
        // Mutants that were all refused, or all accepted, would test half of a parser.
        let accepted = accepted.count();
        assert!((30..MUTANTS - 30).contains(&accepted), "{} accepted {accepted} of {MUTANTS}", target.name);
    }
}
