//! Line charts as SVG.

use plotters::prelude::*;

use super::failure::{Failure, Fallible};
use super::text::printable;

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(140, 140, 140),
];
/// The approximate width of a letter in pixels, for sizing the legend.
const LETTER_WIDTH: u32 = 8;
const TIMED_OUT: &str = "over the time cap";
/// The most points that a series may have and still get markers. More would hide the line.
const MOST_MARKED: usize = 30;

pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
    /// Runs that timed out, which get a cross and are not part of the line.
    pub timed_out: Vec<(f64, f64)>,
}

pub struct Chart {
    pub title: String,
    pub x_label: &'static str,
    pub y_label: &'static str,
    pub log_x: bool,
    pub log_y: bool,
    pub series: Vec<Series>,
}

fn tick(position: f64, is_log: bool) -> String {
    let number = if is_log { 10f64.powf(position) } else { position };
    // Rounding to four digits removes what floats add to a round number.
    let number: f64 = format!("{number:.3e}").parse().unwrap_or(number);
    if number == 0.0 || (1e-2..1e5).contains(&number.abs()) {
        number.to_string()
    } else {
        format!("{number:e}")
    }
}

/// The range that an axis shows, and how many ticks it gets: on a log axis, whole powers of ten.
fn axis(positions: impl Iterator<Item = f64>, is_log: bool) -> (std::ops::Range<f64>, usize) {
    let (least, most) =
        positions.fold((f64::MAX, f64::MIN), |(least, most), at| (least.min(at), most.max(at)));
    let (least, most) = if least > most { (0.0, 1.0) } else { (least, most) };
    if is_log {
        let range = least.floor()..most.ceil().max(least.floor() + 1.0);
        let ticks = (range.end - range.start) as usize + 1;
        return (range, ticks.min(12));
    }
    (least.min(0.0)..if most > 0.0 { most * 1.03 } else { 1.0 }, 8)
}

impl Chart {
    pub fn svg(&self) -> Fallible<String> {
        let mut text = String::new();
        self.draw(&mut text)
            .map_err(|error| Failure::Other(format!("cannot draw the chart: {error}")))?;
        Ok(text)
    }

    fn draw(&self, text: &mut String) -> Result<(), Box<dyn std::error::Error>> {
        let place = |number: f64, is_log: bool| if is_log { number.log10() } else { number };
        let placed = |points: &[(f64, f64)]| -> Vec<(f64, f64)> {
            let points = points.iter().map(|&(x, y)| (place(x, self.log_x), place(y, self.log_y)));
            points.filter(|(x, y)| x.abs() < 1e300 && y.abs() < 1e300).collect()
        };
        let lines: Vec<_> = self.series.iter().map(|series| placed(&series.points)).collect();
        let crosses: Vec<_> = self.series.iter().map(|series| placed(&series.timed_out)).collect();
        let all = || lines.iter().chain(&crosses).flatten();
        let (x_range, x_ticks) = axis(all().map(|point| point.0), self.log_x);
        let (y_range, y_ticks) = axis(all().map(|point| point.1), self.log_y);

        let legend_width = match self.series.iter().map(|series| series.name.chars().count()).max()
        {
            None | Some(0) => 0,
            Some(letters) => 40 + LETTER_WIDTH * letters.clamp(TIMED_OUT.len(), 100) as u32,
        };
        let root = SVGBackend::with_string(text, (640 + legend_width, 420)).into_drawing_area();
        root.fill(&WHITE)?;
        let (plot, legend) = root.split_horizontally(640);
        let mut chart = ChartBuilder::on(&plot)
            .caption(printable(&self.title), ("sans-serif", 20))
            .margin(16)
            .x_label_area_size(44)
            .y_label_area_size(72)
            .build_cartesian_2d(x_range, y_range)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(("sans-serif", 15))
            .x_labels(x_ticks)
            .y_labels(y_ticks)
            .x_label_formatter(&|&x| tick(x, self.log_x))
            .y_label_formatter(&|&y| tick(y, self.log_y))
            .x_desc(self.x_label)
            .y_desc(self.y_label)
            .draw()?;
        let legend_line = |index: usize| 56 + 24 * index as i32;
        for (index, (series, points)) in self.series.iter().zip(lines).enumerate() {
            let (colour, marker) =
                (COLOURS[index % COLOURS.len()], if points.len() <= MOST_MARKED { 3 } else { 0 });
            chart.draw_series(
                LineSeries::new(points, colour.filled().stroke_width(2)).point_size(marker),
            )?;
            chart.draw_series(
                crosses[index].iter().map(|&at| Cross::new(at, 5, colour.stroke_width(2))),
            )?;
            let y = legend_line(index);
            legend.draw(&PathElement::new([(0, y), (22, y)], colour.stroke_width(3)))?;
            legend.draw(&Text::new(printable(&series.name), (30, y - 6), ("sans-serif", 15)))?;
        }
        if crosses.iter().any(|crosses| !crosses.is_empty()) {
            let y = legend_line(self.series.len());
            legend.draw(&Cross::new((11, y), 5, BLACK.stroke_width(2)))?;
            legend.draw(&Text::new(TIMED_OUT, (30, y - 6), ("sans-serif", 15)))?;
        }
        Ok(root.present()?)
    }
}
