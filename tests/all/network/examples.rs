//! The weather and fetch examples, against servers on loopback.

use serde_json::json;
use toolcell::config::ComponentConfig;
use toolcell::{ErrorKind, Host};
use toolcell_tests::guest;

use super::mock::Mock;
use super::{assert_denied, assert_fails, value};

async fn example(name: &str, grants: ComponentConfig) -> Host {
    toolcell_tests::builder().file(guest(name)).component(name, grants).build().await.unwrap()
}

#[tokio::test]
async fn weather_finds_a_place_and_then_its_forecast() {
    let mock = Mock::start().await;
    let place = json!({ "name": "São Paulo", "country": "Brazil", "latitude": -23.55, "longitude": -46.63 });
    mock.page("/v1/search", "application/json", json!({ "results": [place] }));
    let current = json!({
        "time": "2026-05-01T09:15", "weather_code": 3, "temperature_2m": 21.5, "apparent_temperature": 22.0,
        "relative_humidity_2m": 70, "wind_speed_10m": 9.5,
    });
    let daily = json!({
        "time": ["2026-05-01"], "weather_code": [61], "temperature_2m_min": [15.5], "temperature_2m_max": [null],
    });
    mock.page("/v1/forecast", "application/json", json!({ "current": current, "daily": daily }));
    let pointed = ComponentConfig::default().env("GEOCODING_URL", &mock.url).env("FORECAST_URL", mock.at("/"));
    let arguments = json!({ "location": "São Paulo" });

    assert_denied(example("weather", pointed.clone()).await.call("get_weather", arguments.clone()).await, "/v1/search");
    let weather = value(example("weather", pointed.http(&mock.url)).await.call("get_weather", arguments).await);
    assert_eq!(weather["location"], "São Paulo, Brazil");
    assert_eq!((&weather["temperature"], &weather["conditions"]), (&json!(21.5), &json!("overcast")));
    assert_eq!(weather["forecast"][0]["conditions"], "light rain");
    let [search, forecast] = mock.requests().try_into().unwrap();
    assert!(search.starts_with("GET /v1/search?name=S%C3%A3o%20Paulo&"), "{search}");
    assert!(forecast.starts_with("GET /v1/forecast?latitude=-23.55&longitude=-46.63&"), "{forecast}");
}

#[tokio::test]
async fn fetch_reads_a_page_as_markdown_in_parts() {
    let (mock, other) = (Mock::start().await, Mock::start().await);
    mock.page("/guide", "text/html; charset=utf-8", "<script>track()</script><h1>Guide</h1><p>Read <b>this</b>.");
    mock.page("/logo", "image/png", "PNG");
    let host = example("fetch", ComponentConfig::default().http(&mock.url)).await;
    let fetch = |arguments| host.call("fetch", arguments);

    let page = value(fetch(json!({ "url": mock.at("/redirect?to=/guide") })).await);
    assert_eq!(page, format!("Source: {}/guide\n\n# Guide\n\nRead **this**.", mock.url));
    let part = fetch(json!({ "url": mock.at("/guide"), "start_index": 2, "max_length": 5 })).await;
    assert!(part.text().ends_with("\n\nGuide\n\n[16 characters remain. Fetch again with start_index = 7.]"));
    assert_fails(fetch(json!({ "url": mock.at("/logo") })).await, ErrorKind::ToolError, "image/png");
    assert_denied(fetch(json!({ "url": mock.at(&format!("/redirect?to={}", other.url)) })).await, &other.url);
    assert_eq!(other.connections(), 0);
}
