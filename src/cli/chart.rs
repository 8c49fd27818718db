//! Line charts as SVG.

use plotters::prelude::*;

use super::failure::{Failure, Outcome};
use super::terminal::printable;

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
const LEGEND_WIDTH: u32 = 250;
/// A series with more points than this gets no markers.
const MOST_MARKED: usize = 30;

pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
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
    pub fn svg(&self) -> Outcome<String> {
        let mut text = String::new();
        self.draw(&mut text)
            .map_err(|error| Failure::Other(format!("cannot draw the chart: {error}")))?;
        Ok(text)
    }

    fn draw(&self, text: &mut String) -> Result<(), Box<dyn std::error::Error>> {
        let place = |number: f64, is_log: bool| if is_log { number.log10() } else { number };
        let placed = |series: &Series| -> Vec<(f64, f64)> {
            let points =
                series.points.iter().map(|&(x, y)| (place(x, self.log_x), place(y, self.log_y)));
            points.filter(|(x, y)| x.abs() < 1e300 && y.abs() < 1e300).collect()
        };
        let lines: Vec<Vec<(f64, f64)>> = self.series.iter().map(placed).collect();
        let (x_range, x_ticks) = axis(lines.iter().flatten().map(|point| point.0), self.log_x);
        let (y_range, y_ticks) = axis(lines.iter().flatten().map(|point| point.1), self.log_y);

        let has_legend = self.series.iter().any(|series| !series.name.is_empty());
        let root = SVGBackend::with_string(text, (640 + u32::from(has_legend) * LEGEND_WIDTH, 420))
            .into_drawing_area();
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
        for (index, (series, points)) in self.series.iter().zip(lines).enumerate() {
            let (colour, marker) =
                (COLOURS[index % COLOURS.len()], if points.len() <= MOST_MARKED { 3 } else { 0 });
            chart.draw_series(
                LineSeries::new(points, colour.filled().stroke_width(2)).point_size(marker),
            )?;
            let y = 56 + 24 * index as i32;
            legend.draw(&PathElement::new([(0, y), (22, y)], colour.stroke_width(3)))?;
            legend.draw(&Text::new(printable(&series.name), (30, y - 6), ("sans-serif", 15)))?;
        }
        Ok(root.present()?)
    }
}
