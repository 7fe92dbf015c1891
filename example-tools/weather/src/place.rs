//! From a place's name to where it is.

use std::fmt;

use toolcell_sdk::{Result, ToolError, data};

/// A short form and then its name, on each line. No rule could tell that MA is not Maine, or MI Missouri.
const SHORT_FORMS: &str = include_str!("short-forms.txt");

/// The service leaves out a field that is empty or zero, such as a longitude in Greenwich.
#[data]
#[derive(Clone, Default, PartialEq)]
#[serde(default)]
pub(crate) struct Place {
    name: String,
    #[serde(rename = "admin1")]
    region: Option<String>,
    #[serde(rename = "admin2")]
    county: Option<String>,
    country: Option<String>,
    country_code: Option<String>,
    pub(crate) latitude: f64,
    pub(crate) longitude: f64,
}

#[data]
struct Found {
    #[serde(default)]
    results: Vec<Place>,
}

/// Finds a name that may be followed by areas, as in "Perth, WA, Australia".
pub(crate) fn find(location: &str) -> Result<Place> {
    let mut parts = location.split([',', '，', '、', '،']).map(str::trim).filter(|part| !part.is_empty());
    let (name, areas) = (parts.next().unwrap_or_default(), Vec::from_iter(parts));
    // The name goes alone at first, since the service would take the DE of "Berlin, DE" to be Delaware.
    let mut namesakes = search(name)?;
    if let Some(index) = namesakes.iter().position(|place| areas.iter().all(|area| place.is_in(area))) {
        return Ok(namesakes.swap_remove(index));
    }
    search_in_areas(name, &areas)?.ok_or_else(|| {
        let others: Vec<String> = namesakes.iter().take(5).map(|place| format!("\"{place}\"")).collect();
        ToolError::new(format!("Found no place called {location:?}.")).suggestion(match others.is_empty() {
            true => "Check the spelling, put a comma before a region or country, or try a larger town nearby.".into(),
            false => format!("Try one of these: {}.", others.join(", ")),
        })
    })
}

/// The service knows an area's other names, and reaches places that are not among the best known. It takes one area.
fn search_in_areas(name: &str, areas: &[&str]) -> Result<Option<Place>> {
    // It would ignore an area of one letter.
    let usable = areas.iter().filter(|area| area.chars().count() > 1);
    let answers: Vec<(&&str, Vec<Place>)> =
        usable.map(|area| Ok((area, search(&format!("{name}, {area}"))?))).collect::<Result<_>>()?;
    let is_in = |place: &Place, area: &&str| {
        place.is_in(area) || answers.iter().any(|(asked, places)| *asked == area && places.contains(place))
    };
    let mut places = answers.iter().flat_map(|(_, places)| places);
    Ok(places.find(|place| areas.iter().all(|area| is_in(place, area))).cloned())
}

/// The best known place comes first.
fn search(name: &str) -> Result<Vec<Place>> {
    let request = crate::get("GEOCODING_URL", "https://geocoding-api.open-meteo.com", "/v1/search");
    let found: Found = request.query("name", name).query("count", 100).send()?.error_for_status()?.json()?;
    Ok(found.results)
}

impl Place {
    fn is_in(&self, area: &str) -> bool {
        let names = [&self.region, &self.county, &self.country, &self.country_code];
        names.into_iter().flatten().any(|name| stands_for(area, name))
    }
}

/// Whether `written` is `name`, or a short form of it such as TX or UK.
fn stands_for(written: &str, name: &str) -> bool {
    let plain = |text: &str| text.to_lowercase().trim_start_matches("the ").replace('.', "");
    let mut short_forms = SHORT_FORMS.lines().filter_map(|line| line.split_once(' '));
    plain(written) == plain(name) || short_forms.any(|(short, full)| full == name && plain(short) == plain(written))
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
        for area in ["texas", "TX", "U.S.A.", "US", "the United States"] {
            assert!(place.is_in(area), "{area}");
        }
        for area in ["France", "TN", "UK"] {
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
