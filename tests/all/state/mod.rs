//! Rates, quotas and tool state. One suite runs against every store.

mod displaced;
mod file;
mod store;
mod suite;
mod tenants;

use self::store::Store;

/// Makes a test of each named function in `suite`, on a store from `Store::$store`.
macro_rules! run {
    ($(#[$attribute:meta])* $store:ident: $test:ident $($rest:ident)*) => {
        #[tokio::test(flavor = "multi_thread")]
        $(#[$attribute])*
        async fn $test() {
            super::suite::$test(&super::Store::$store()).await;
        }
        run!($(#[$attribute])* $store: $($rest)*);
    };
    ($(#[$attribute:meta])* $store:ident:) => {};
}

macro_rules! suite {
    ($(#[$attribute:meta])* $store:ident) => {
        run!($(#[$attribute])* $store:
            values_are_kept_listed_and_deleted
            state_is_private_to_the_component_and_the_caller
            state_needs_a_grant
            a_write_past_the_grant_changes_nothing
            an_expired_value_is_gone_and_frees_its_room
            a_long_key_is_refused
            concurrent_updates_are_all_kept
            a_quota_admits_exactly_its_calls
            a_rate_refills
            a_refused_call_counts_against_no_limit
        );
    };
}

/// For the stores that hosts can share.
macro_rules! shared_suite {
    ($(#[$attribute:meta])* $store:ident) => {
        suite!($(#[$attribute])* $store);
        run!($(#[$attribute])* $store:
            state_and_quotas_outlast_a_host
            hosts_share_one_quota_and_one_state
            a_lowered_grant_still_lets_state_shrink
        );
    };
}

mod memory {
    suite!(memory);
}

mod sqlite {
    shared_suite!(sqlite);
}

mod redis {
    shared_suite!(
        #[ignore = "needs redis-server; scripts/interop runs it"]
        redis
    );
}
