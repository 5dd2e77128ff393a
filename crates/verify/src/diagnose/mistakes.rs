//! Guesses what the sender signed, given the usual ways to garble a secret, a body or a URL.

use super::spacing::Spacing;
use crate::secret::{extra_prefix, unpadded};

/// What the sender would have used, had one particular mistake been made.
pub(super) struct Guess<T> {
    /// The mistake, in words that fit into the hint's sentence.
    pub(super) mistake: &'static str,
    pub(super) original: T,
}

/// Returns the secrets that the sender may hold in place of this one.
pub(super) fn secrets(text: &str) -> [Guess<String>; 7] {
    let bare = unpadded(text);
    let prefix_length = extra_prefix(bare).map_or(0, str::len);
    [
        Guess {
            mistake: "without the whitespace or quotes that were pasted with it",
            original: bare.into(),
        },
        Guess {
            mistake: "without the prefix that was pasted with it",
            original: bare[prefix_length..].into(),
        },
        Guess {
            mistake: "with the prefix `whsec_`, which is part of the key",
            original: format!("whsec_{bare}"),
        },
        Guess {
            mistake: "without its prefix `whsec_`, which the sender left out of the key",
            original: bare.trim_start_matches("whsec_").into(),
        },
        Guess {
            mistake: "with `Bearer ` before it, which is part of the token",
            original: format!("Bearer {bare}"),
        },
        Guess {
            mistake: "followed by a line end: the sender's copy has whitespace pasted with it",
            original: format!("{bare}\n"),
        },
        Guess {
            mistake: "followed by a space: the sender's copy has whitespace pasted with it",
            original: format!("{bare} "),
        },
    ]
}

/// A change that an editor, a shell or a proxy makes to a body.
struct Edit {
    mistake: &'static str,
    undo: fn(&[u8]) -> Vec<u8>,
}

const EDITS: [Edit; 6] = [
    Edit {
        mistake: "gained a byte-order mark",
        undo: |body| {
            String::from_utf8_lossy(body)
                .trim_start_matches('\u{feff}')
                .into()
        },
    },
    Edit {
        mistake: "gained a final newline (a line end)",
        undo: |body| body.trim_ascii_end().to_vec(),
    },
    Edit {
        mistake: "lost its final newline (a line end)",
        undo: with_final_newline,
    },
    Edit {
        mistake: "had its line ends changed from CRLF to LF",
        undo: |body| with_unix_line_ends(body).replace('\n', "\r\n").into(),
    },
    Edit {
        mistake: "had its line ends changed from LF to CRLF",
        undo: |body| with_unix_line_ends(body).trim_end().into(),
    },
    Edit {
        mistake: "had its line ends changed from LF to CRLF",
        undo: |body| with_unix_line_ends(body).into(),
    },
];

/// Yields the bodies that the sender may have signed. They are large, so each is made on demand.
pub(super) fn bodies(body: &[u8]) -> impl Iterator<Item = Guess<Vec<u8>>> {
    let unedited = EDITS.iter().map(|edit| Guess {
        mistake: edit.mistake,
        original: (edit.undo)(body),
    });
    let respaced = Spacing::USUAL
        .iter()
        .filter_map(|spacing| spacing.apply(body))
        .flat_map(|json| [with_final_newline(&json), json])
        .map(|original| Guess {
            mistake: "was re-serialised, with other spacing,",
            original,
        });
    unedited.chain(respaced)
}

fn with_final_newline(body: &[u8]) -> Vec<u8> {
    [body, b"\n"].concat()
}

fn with_unix_line_ends(body: &[u8]) -> String {
    String::from_utf8_lossy(body).replace("\r\n", "\n")
}

/// Returns the URLs that differ from this one in their protocol, query or final slash.
pub(super) fn urls(url: &str) -> Vec<String> {
    let query_start = url.find('?').unwrap_or(url.len());
    let (path, query) = url.split_at(query_start);
    let slash_toggled = match path.strip_suffix('/') {
        Some(path) => format!("{path}{query}"),
        None => format!("{path}/{query}"),
    };

    let mut urls = Vec::new();
    for url in [url, path, &slash_toggled] {
        urls.push(url.replacen("http:", "https:", 1));
        urls.push(url.replacen("https:", "http:", 1));
    }
    urls
}
