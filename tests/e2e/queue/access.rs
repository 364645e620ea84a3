//! Reaching the database: TLS, passwords, versions and bad flags.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::fleet::*;
use crate::support::crawling::*;
use crate::support::postgres::PASSWORD;
use crate::support::*;

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

#[test]
fn tls_is_used_and_checked_and_a_wrong_authority_password_or_version_is_refused() {
    let (mut fleet, service) = (Fleet::with_dishes(3), Service::helpful());
    let url = fleet.postgres.url();
    let refused = |fleet: &Fleet, url: &str, words: &str| {
        for command in ["status", "worker --tasks embed", "crawl --model stand-in --concepts concepts.txt"] {
            let ran = fleet.start(&format!("{command} --queue {url}")).finish().exits(1).warns(words);
            assert!(!ran.stderr.contains(PASSWORD), "{}", ran.stderr);
        }
    };
    refused(&fleet, &format!("{url}?sslmode=require"), "does not support TLS");

    let (ours, key) = (authority("ours"), KeyPair::generate().unwrap());
    let certificate = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &ours).unwrap();
    fleet.write("ours.pem", ours.pem()).write("other.pem", authority("other").pem());
    let files = [
        ("ssl_cert_file", certificate.pem()),
        ("ssl_key_file", key.serialize_pem()),
        ("hba_file", "hostssl all all 127.0.0.1/32 scram-sha-256".into()),
    ];
    let files = files.map(|(name, text)| format!("{name}={}", fleet.postgres.write(name, &text).display()));
    fleet.postgres.restart(&[&files[..], &["ssl=on".into()]].concat());

    refused(&fleet, &format!("{url}?sslmode=disable"), "pg_hba.conf");
    for mode in ["verify-full", "require"] {
        refused(&fleet, &format!("{url}?sslmode={mode}&sslrootcert=other.pem"), "UnknownIssuer");
    }
    let checked = format!("{url}?sslmode=verify-full&sslrootcert=ours.pem");
    refused(&fleet, &checked.replace("127.0.0.1", "localhost"), "not valid for name");
    refused(&fleet, &checked.replace(PASSWORD, &format!("{PASSWORD}x")), "password authentication failed");
    refused(&fleet, &checked.replace("/work", "/missing"), "createdb");

    let worker = fleet.start(&format!("worker --queue {url}?sslmode=require {}", service.flags()));
    fleet.run(&format!("crawl --concepts concepts.txt --model stand-in {ONCE} --queue {checked}")).exits(0);
    assert_eq!((fleet.count("raw"), fleet.count("unknown_cost_attempts")), (3, 0));
    worker.stop(libc::SIGTERM).exits(0);

    fleet.postgres.sql("UPDATE folkways.format SET version = 999");
    fleet.write("concepts.txt", "a new dish");
    refused(&fleet, &checked, "another version of Folkways set it up (format 999");
}

#[test]
fn bad_flags_are_refused_before_anything_is_changed_and_never_show_the_password() {
    let scratch = Scratch::with_dishes(1);
    let cases = [
        ("worker", "a worker needs a queue"),
        (
            "worker --queue postgres://me:hunter2@127.0.0.1/work --base-url http://127.0.0.1/v1",
            "--base-url needs --model",
        ),
        ("crawl --queue mysql://me:hunter2@127.0.0.1/work", "not a PostgreSQL URL"),
        ("crawl --queue postgres://me:12/hunter2@127.0.0.1/work", "not a PostgreSQL URL"),
        ("crawl --queue postgres://me:hunter2@127.0.0.1/work?sslrootcert=none.pem", "no such file"),
        ("crawl --queue postgres://me:hunter2@127.0.0.1/work --model m --batch", "--batch cannot go through a queue"),
    ];
    for (args, words) in cases {
        assert!(!scratch.run(args).exits(2).warns(words).stderr.contains("hunter2"));
    }
    assert!(!scratch.path("outputs").exists());
    for command in ["worker", "crawl", "status", "diff"] {
        let mut help = scratch.command(&format!("{command} --help"));
        let help = Ran::from(help.env("FOLKWAYS_QUEUE", "postgres://me:hunter2@127.0.0.1/work").output().unwrap());
        assert!(help.stdout.contains("FOLKWAYS_QUEUE") && !help.stdout.contains("hunter2"));
    }
}

#[test]
fn a_role_has_its_own_queue_or_none() {
    let (fleet, on_worker, direct) = (Fleet::with_dishes(2), Service::helpful(), Service::helpful());
    let _worker = fleet.worker(&on_worker, "");
    let queue = format!("queue = \"{}\"", fleet.postgres.url());
    let crawl = |dataset: &str, settings: String| {
        fleet.write("settings.toml", format!("model = \"stand-in\"\n{settings}"));
        fleet
            .start(&format!("crawl --concepts concepts.txt {ONCE} --config settings.toml -d {dataset}"))
            .finish()
            .exits(0);
        (on_worker.calls().len(), direct.calls().len())
    };
    // The key that the file names is the workers' concern.
    assert_eq!(crawl("a", format!("api_key_env = \"NOT_SET_HERE\"\n[roles.crawler]\n{queue}")), (2, 0));
    assert_eq!(crawl("b", format!("{queue}\n[roles.crawler]\nbase_url = \"{}\"", direct.url)), (2, 2));
}
