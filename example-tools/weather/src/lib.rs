//! The weather from [Open-Meteo](https://open-meteo.com), which needs no key.
//!
//! Grant it `http = ["https://geocoding-api.open-meteo.com", "https://api.open-meteo.com"]`. The variables
//! `GEOCODING_URL` and `FORECAST_URL` point it at other servers.

mod place;

use toolcell_sdk::{Result, data, http, tool};

#[data]
#[derive(Clone, Copy, Default)]
#[serde(rename_all = "lowercase")]
enum Units {
    #[default]
    Celsius,
    Fahrenheit,
}

#[data]
struct Weather {
    /// The place that was found.
    location: String,
    /// The local time of the reading.
    time: String,
    conditions: String,
    temperature: f64,
    feels_like: f64,
    units: Units,
    humidity_percent: f64,
    /// With its unit, such as "12 km/h".
    wind: String,
    /// Today and the next two days.
    forecast: Vec<Day>,
}

#[data]
struct Day {
    date: String,
    conditions: String,
    low: Option<f64>,
    high: Option<f64>,
}

#[data]
struct Forecast {
    current: Current,
    daily: Daily,
}

#[data]
struct Current {
    time: String,
    weather_code: Option<u8>,
    temperature_2m: f64,
    apparent_temperature: f64,
    relative_humidity_2m: f64,
    wind_speed_10m: f64,
}

#[data]
struct Daily {
    time: Vec<String>,
    weather_code: Vec<Option<u8>>,
    temperature_2m_min: Vec<Option<f64>>,
    temperature_2m_max: Vec<Option<f64>>,
}

/// Get the current weather and a three-day forecast for a place.
#[tool(read_only, open_world)]
fn get_weather(
    /// A city or town, with its region or country if needed, such as "Paris" or "Paris, Texas".
    #[schemars(length(min = 2, max = 200))]
    location: String,
    /// Temperature units. Celsius by default.
    units: Option<Units>,
) -> Result<Weather> {
    let units = units.unwrap_or_default();
    let (temperature_unit, wind_unit, wind_label) = match units {
        Units::Celsius => ("celsius", "kmh", "km/h"),
        Units::Fahrenheit => ("fahrenheit", "mph", "mph"),
    };
    let place = place::find(&location)?;
    let Forecast { current, daily } = get("FORECAST_URL", "https://api.open-meteo.com", "/v1/forecast")
        .query("latitude", place.latitude)
        .query("longitude", place.longitude)
        .query("current", "weather_code,temperature_2m,apparent_temperature,relative_humidity_2m,wind_speed_10m")
        .query("daily", "weather_code,temperature_2m_min,temperature_2m_max")
        .query("forecast_days", 3)
        .query("timezone", "auto")
        .query("temperature_unit", temperature_unit)
        .query("wind_speed_unit", wind_unit)
        .send()?
        .error_for_status()?
        .json()?;

    let ranges = daily.temperature_2m_min.into_iter().zip(daily.temperature_2m_max);
    let days = daily.time.into_iter().zip(daily.weather_code).zip(ranges);
    Ok(Weather {
        location: place.to_string(),
        time: current.time,
        conditions: conditions(current.weather_code),
        temperature: current.temperature_2m,
        feels_like: current.apparent_temperature,
        units,
        humidity_percent: current.relative_humidity_2m,
        wind: format!("{} {wind_label}", current.wind_speed_10m),
        forecast: days
            .map(|((date, code), (low, high))| Day { date, conditions: conditions(code), low, high })
            .collect(),
    })
}

/// Starts a request to the server that `variable` names, or else to `default`.
fn get(variable: &str, default: &str, path: &str) -> http::Request {
    let base = std::env::var(variable).unwrap_or_else(|_| default.to_owned());
    http::get(&format!("{}{path}", base.trim_end_matches('/')))
}

/// A WMO weather code in words.
fn conditions(code: Option<u8>) -> String {
    let words = match code {
        Some(0) => "clear",
        Some(1) => "mainly clear",
        Some(2) => "partly cloudy",
        Some(3) => "overcast",
        Some(45 | 48) => "fog",
        Some(51 | 53 | 55) => "drizzle",
        Some(56 | 57) => "freezing drizzle",
        Some(61) => "light rain",
        Some(63) => "rain",
        Some(65) => "heavy rain",
        Some(66 | 67) => "freezing rain",
        Some(71 | 77) => "light snow",
        Some(73) => "snow",
        Some(75) => "heavy snow",
        Some(80..=82) => "rain showers",
        Some(85 | 86) => "snow showers",
        Some(95) => "thunderstorm",
        Some(96 | 99) => "thunderstorm with hail",
        _ => "unknown",
    };
    words.to_owned()
}

toolcell_sdk::export!(get_weather);
