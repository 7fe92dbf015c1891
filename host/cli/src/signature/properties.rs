//! Signatures under generated input. For a long run, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

const SIGNATURE: &str = "https://sigstore.dev/cosign/sign/v1";

struct Signer(EcdsaKeyPair);

impl Signer {
    fn new() -> Self {
        Self(EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).unwrap())
    }

    fn key(&self) -> Key {
        Key { point: self.0.public_key().as_ref().to_vec() }
    }

    fn sign(&self, message: &[u8]) -> String {
        BASE64_STANDARD.encode(self.0.sign(&SystemRandom::new(), message).unwrap())
    }

    fn bundle(&self, predicate: &str, hex: &str) -> Vec<u8> {
        let payload = json!({"subject": [{"digest": {"sha256": hex}}], "predicateType": predicate}).to_string();
        let signature =
            self.sign(format!("DSSEv1 28 application/vnd.in-toto+json {} {payload}", payload.len()).as_bytes());
        let envelope = json!({"payload": BASE64_STANDARD.encode(payload), "signatures": [{"sig": signature}]});
        json!({"dsseEnvelope": envelope}).to_string().into()
    }
}

fn changed(bytes: &[u8], at: Index, bits: u8) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    *at.get_mut(&mut bytes) ^= bits;
    bytes
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_signature_holds_only_for_its_key_its_digest_and_its_bytes(hash: [u8; 32], at: Index, bits in 1..=255_u8) {
        let (signer, hex) = (Signer::new(), hex::encode(hash));
        let (key, stranger) = (signer.key(), Signer::new().key());
        let [digest, other] = [hex.clone(), hex::encode(changed(&hash, at, bits))].map(|hex| format!("sha256:{hex}"));

        let bundle = signer.bundle(SIGNATURE, &hex);
        prop_assert!(key.signs_bundle(&bundle, &digest));
        prop_assert!(!key.signs_bundle(&bundle, &other) && !stranger.signs_bundle(&bundle, &digest));
        prop_assert!(!key.signs_bundle(&changed(&bundle, at, bits), &digest));
        prop_assert!(!key.signs_bundle(&signer.bundle("https://spdx.dev/Document", &hex), &digest));

        let claims = json!({"type": "cosign container image signature", "image": {"docker-manifest-digest": digest}});
        let payload = json!({"critical": claims}).to_string().into_bytes();
        let signature = signer.sign(&payload);
        prop_assert!(key.signs_payload(&payload, &signature, &digest));
        prop_assert!(!key.signs_payload(&payload, &signature, &other));
        prop_assert!(!stranger.signs_payload(&payload, &signature, &digest));
        prop_assert!(!key.signs_payload(&changed(&payload, at, bits), &signature, &digest));

        let beside = json!({"messageSignature": {"signature": signer.sign(&hash)}}).to_string().into_bytes();
        prop_assert!(key.signs_file(&beside, &hash));
        prop_assert!(!key.signs_file(&beside, &changed(&hash, at, bits)) && !stranger.signs_file(&beside, &hash));
    }

    #[test]
    fn a_damaged_key_file_is_refused_or_gives_a_key_that_reads_back(at: Index, bits: u8) {
        let key = Signer::new().key();
        let pem = format!("-----BEGIN PUBLIC KEY-----\r\n{}\r\n-----END PUBLIC KEY-----", String::from(key.clone()));
        prop_assert_eq!(Key::from_pem(&pem).unwrap(), key);
        if let Ok(key) = Key::from_pem(&String::from_utf8_lossy(&changed(pem.as_bytes(), at, bits))) {
            prop_assert!(!key.signs_file(b"null", b""));
            prop_assert_eq!(Key::try_from(String::from(key.clone())).unwrap(), key);
        }
    }
}
