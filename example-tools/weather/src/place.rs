//! From a place's name to where it is.

use std::fmt;

use toolcell_sdk::{Result, ToolError, data};

/// A short form and then its name, on each line. No rule could tell that MA is not Maine, or MI Missouri.
const SHORT_FORMS: &str = include_str!("short-forms.txt");

#[data]
pub(crate) struct Place {
    name: String,
    #[serde(rename = "admin1")]
    region: Option<String>,
    country: Option<String>,
    country_code: Option<String>,
    pub(crate) latitude: f64,
    pub(crate) longitude: f64,
}

#[data]
struct Found {
    /// The best known comes first.
    #[serde(default)]
    results: Vec<Place>,
}

/// The service searches by name alone, so whatever follows a comma picks among its answers.
pub(crate) fn find(location: &str) -> Result<Place> {
    let (name, area) = location.split_once(',').unwrap_or((location, ""));
    let request = crate::get("GEOCODING_URL", "https://geocoding-api.open-meteo.com", "/v1/search");
    let found: Found = request.query("name", name.trim()).query("count", 20).send()?.error_for_status()?.json()?;
    let others: Vec<String> = found.results.iter().take(5).map(|place| format!("\"{place}\"")).collect();
    found.results.into_iter().find(|place| place.is_in(area)).ok_or_else(|| {
        ToolError::new(format!("Found no place called {location:?}.")).suggestion(match others.is_empty() {
            true => "Check the spelling, or try a larger town nearby.".to_owned(),
            false => format!("Try one of these: {}.", others.join(", ")),
        })
    })
}

impl Place {
    fn is_in(&self, area: &str) -> bool {
        let names = [&self.region, &self.country, &self.country_code];
        let mut parts = area.split(',').map(str::trim).filter(|part| !part.is_empty());
        parts.all(|part| names.into_iter().flatten().any(|name| stands_for(part, name)))
    }
}

/// Whether `written` is `name`, or a short form of it such as TX or UK.
fn stands_for(written: &str, name: &str) -> bool {
    let mut short_forms = SHORT_FORMS.lines().filter_map(|line| line.split_once(' '));
    written.to_lowercase() == name.to_lowercase()
        || short_forms.any(|(short, full)| full == name && short.eq_ignore_ascii_case(&written.replace('.', "")))
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.region.iter().chain(&self.country).try_for_each(|area| write!(f, ", {area}"))
    }
}

#[cfg(test)]
mod tests {
    use toolcell_sdk::{json, serde_json};

    use super::*;

    #[test]
    fn an_area_is_a_region_or_a_country_in_full_or_short() {
        let place = json!({
            "name": "Paris", "admin1": "Texas", "country": "United States", "country_code": "US",
            "latitude": 33.66, "longitude": -95.56,
        });
        let place: Place = serde_json::from_value(place).unwrap();
        for area in ["", " texas", "TX", "tx, U.S.A.", "US", "Texas, United States"] {
            assert!(place.is_in(area), "{area}");
        }
        for area in ["France", "TN", "Texas, UK"] {
            assert!(!place.is_in(area), "{area}");
        }
    }

    #[test]
    fn a_short_form_stands_for_one_name() {
        for (short, meant, other) in
            [("MA", "Massachusetts", "Maine"), ("MI", "Michigan", "Missouri"), ("IN", "Indiana", "Illinois")]
        {
            assert!(stands_for(short, meant) && !stands_for(short, other), "{short}");
        }
    }
}
